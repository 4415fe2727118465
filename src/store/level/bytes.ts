// The encodings that LevelDB's files are made of: variable-length numbers, CRC-32C and Snappy.

const CASTAGNOLI = 0x82f63b78;
const CRC_MASK = 0xa282ead8;

/** Eight tables of 256 entries, so that the checksum takes eight bytes at a step. */
const CRC_TABLES = new Int32Array(8 * 256);
for (let at = 0; at < CRC_TABLES.length; at++) {
  let crc = at < 256 ? at : CRC_TABLES[at - 256]!;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? (crc >>> 1) ^ CASTAGNOLI : crc >>> 1;
  CRC_TABLES[at] = crc;
}

/** The checksum of `bytes[start, end)`, as LevelDB stores it. */
export function storedChecksum(bytes: Uint8Array, start: number, end: number): number {
  const tables = CRC_TABLES;
  let crc = -1;
  let at = start;
  for (; at + 8 <= end; at += 8) {
    crc =
      tables[1792 + ((crc ^ bytes[at]!) & 255)]! ^
      tables[1536 + (((crc >>> 8) ^ bytes[at + 1]!) & 255)]! ^
      tables[1280 + (((crc >>> 16) ^ bytes[at + 2]!) & 255)]! ^
      tables[1024 + ((crc >>> 24) ^ bytes[at + 3]!)]! ^
      tables[768 + bytes[at + 4]!]! ^
      tables[512 + bytes[at + 5]!]! ^
      tables[256 + bytes[at + 6]!]! ^
      tables[bytes[at + 7]!]!;
  }
  for (; at < end; at++) crc = tables[(crc ^ bytes[at]!) & 255]! ^ (crc >>> 8);
  crc = ~crc;
  return (((crc >>> 15) | (crc << 17)) + CRC_MASK) >>> 0;
}

/** Reads fields one after another. Reading past the end throws a `RangeError`. */
export class Cursor {
  constructor(
    private readonly bytes: Buffer,
    public at = 0,
  ) {}

  get isDone(): boolean {
    return this.at >= this.bytes.length;
  }

  /** A little-endian number of this many bytes. */
  fixed(length: number): number {
    this.at += length;
    return this.bytes.readUIntLE(this.at - length, length);
  }

  varint(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.fixed(1);
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  take(length: number): Buffer {
    if (this.at + length > this.bytes.length) throw new RangeError('A field runs past the end.');
    this.at += length;
    return this.bytes.subarray(this.at - length, this.at);
  }

  /** Bytes that follow their length. */
  sized(): Buffer {
    return this.take(this.varint());
  }
}

export function unsnappy(packed: Buffer): Buffer {
  const input = new Cursor(packed);
  const output = Buffer.alloc(input.varint());
  for (let at = 0; !input.isDone; ) {
    const tag = input.fixed(1);
    const [kind, rest] = [tag & 3, tag >>> 2];
    if (kind === 0) {
      at += input.take(1 + (rest < 60 ? rest : input.fixed(rest - 59))).copy(output, at);
      continue;
    }
    const length = kind === 1 ? 4 + (rest & 7) : 1 + rest;
    const back = kind === 1 ? (rest >>> 3) * 256 + input.fixed(1) : input.fixed(kind === 2 ? 2 : 4);
    for (const end = at + length; at < end; at++) output[at] = output[at - back]!;
  }
  return output;
}
