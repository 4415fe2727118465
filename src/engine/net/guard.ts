// Which addresses the engine may connect to. The check sits in the socket's own lookup, so a name cannot change its answer afterwards.
import { lookup } from 'node:dns/promises';
import { isIP, isIPv6, type LookupFunction } from 'node:net';
import { addressMatcher } from '../../config/addresses.ts';
import { PicoError } from '../../errors.ts';

/** Gives a host name's IP addresses. */
export type Resolver = (hostname: string) => Promise<string[]>;

export const systemResolver: Resolver = async (hostname) =>
  (await lookup(hostname, { all: true })).map(({ address }) => address);

/** Where cloud hosts keep their credentials. The last two are not link-local but serve the same end. */
const LINK_LOCAL = ['169.254.0.0/16', 'fe80::/10', 'fd00:ec2::254', '100.100.100.200'];

/** The address and the others that a connection to it may end up at. */
function formsOf(address: string): string[] {
  const plain = address.replace(/%.*/, '');
  const short = isIPv6(plain) ? new URL(`http://[${plain}]`).hostname.slice(1, -1) : plain;
  if (['0.0.0.0', '::', '::ffff:0:0'].includes(short)) return [short, '127.0.0.1', '::1'];
  // IPv4-compatible, NAT64 (RFC 6052) and 6to4 (RFC 3056) addresses each carry an IPv4 one.
  const inner = /^(?:::|64:ff9b::)(\w+:\w+)$/.exec(short) ?? /^2002:(\w+:\w+):/.exec(short);
  return inner ? [short, `::ffff:${inner[1]}`] : [short];
}

/** Gives a function that says why an address is refused, if it is. */
export function addressGuard(blockedRanges: readonly string[]): (address: string) => string | undefined {
  const linkLocal = addressMatcher(LINK_LOCAL);
  const blocked = addressMatcher(blockedRanges);
  return (address) => {
    const forms = formsOf(address);
    if (forms.some(linkLocal)) return `${address} is a link-local or cloud metadata address`;
    return forms.some(blocked) ? `${address} is in the engine's blockedRanges` : undefined;
  };
}

export const blockedError = (host: string, reason: string) =>
  new PicoError('forbidden', 'address_blocked', `Refused to connect to ${host}: ${reason}.`);

export function guardedLookup(resolve: Resolver, refusal: (address: string) => string | undefined): LookupFunction {
  const permitted = async (hostname: string) => {
    const addresses = await resolve(hostname);
    if (addresses.length === 0) throw Object.assign(new Error('no address'), { code: 'ENOTFOUND' });
    const open = addresses.filter((address) => refusal(address) === undefined);
    if (open.length === 0) throw blockedError(hostname, refusal(addresses[0]!)!);
    return open.map((address) => ({ address, family: isIP(address) }));
  };
  return (hostname, options, callback) => {
    permitted(hostname).then(
      (open) => (options.all ? callback(null, open) : callback(null, open[0]!.address, open[0]!.family)),
      (error: Error) => callback(error, ''),
    );
  };
}
