const SAMPLE_BYTES = 512;

function encodingOf(bytes: Uint8Array): 'utf-8' | 'utf-16le' | 'utf-16be' {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf-16be';
  // With no mark, UTF-16 shows as a zero in every other byte, since KRL is mostly ASCII and UTF-8 text has no zeros.
  const sample = bytes.subarray(0, SAMPLE_BYTES);
  const zeros = (parity: number) => sample.filter((byte, index) => byte === 0 && index % 2 === parity).length;
  if (!sample.includes(0)) return 'utf-8';
  const [even, odd] = [zeros(0), zeros(1)];
  if (Math.max(even, odd) < sample.length / 32) return 'utf-8';
  return odd > even ? 'utf-16le' : 'utf-16be';
}

/**
 * The text of a KRL file, without its byte-order mark. It reads UTF-8, and UTF-16 with or without a mark.
 * Bytes that are not valid UTF-8 are read as Windows-1252, which is what old Windows editors save.
 */
export function decodeSource(bytes: Uint8Array): string {
  const encoding = encodingOf(bytes);
  const text = new TextDecoder(encoding).decode(bytes);
  if (encoding !== 'utf-8' || !text.includes('\uFFFD')) return text;
  // Any valid multi-byte character means this is UTF-8 with some damage, which Windows-1252 would only spread.
  const hasUtf8 = /[\u0080-\uFFFC]/.test(text) || Buffer.from(bytes).includes('\uFFFD');
  return hasUtf8 ? text : decodeWindows1252(bytes);
}

export function decodeWindows1252(bytes: Uint8Array): string {
  // Without `stream`, some releases of Node 20 take a Latin-1 shortcut that loses curly quotes and the euro sign.
  return new TextDecoder('windows-1252').decode(bytes, { stream: true });
}
