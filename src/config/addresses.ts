import { BlockList, isIP } from 'node:net';

const familyOf = (address: string) => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

/** Reads `10.0.0.0/8`, `fd00::/8` or a single address. */
export function parseRange(range: string): { address: string; bits: number } | undefined {
  const [, address = '', length] = /^([^/%]+)(?:\/(\d{1,3}))?$/.exec(range) ?? [];
  const most = familyOf(address) === 'ipv6' ? 128 : 32;
  const bits = Number(length ?? most);
  return isIP(address) !== 0 && bits <= most ? { address, bits } : undefined;
}

/** Tests addresses against ranges. An IPv4 range also holds the IPv4-mapped forms of its addresses. */
export function addressMatcher(ranges: readonly string[]): (address: string) => boolean {
  const list = new BlockList();
  for (const text of ranges) {
    const range = parseRange(text);
    if (!range) throw new RangeError(`${text} is not an address range.`);
    list.addSubnet(range.address, range.bits, familyOf(range.address));
  }
  return (address) => list.check(address.replace(/%.*/, ''), familyOf(address));
}

export function isLoopback(address: string): boolean {
  return address === '::1' || /^(::ffff:)?127\.\d+\.\d+\.\d+$/.test(address);
}

/** Takes a URL's `hostname`, in which an IPv6 address has brackets. */
export function isLoopbackHost(hostname: string): boolean {
  return hostname === 'localhost' || hostname === '[::1]' || isLoopback(hostname);
}
