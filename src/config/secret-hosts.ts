/** The names of secrets, and the hosts that one may be sent to. */

export const SECRET_NAME = /^[A-Za-z0-9][\w.-]{0,63}$/;
export const SECRET_NAME_FORM = 'up to 64 letters, digits, dots, dashes and underscores, such as "pager"';
export const HOST_FORM =
  'a host such as "api.example.com", "*.example.com" or "https://example.com:8443", with no path';

const HOST = /^(?:(https?):\/\/)?(\*\.)?([^\s/\\:@?#*,[\]]+|\[[\da-f:.]+\])(?::(\d{1,5}))?\/?$/i;

const withoutFinalDot = (name: string): string => name.replace(/\.$/, '');

/** Gives the test of a URL that `text` stands for, or nothing if it is no host. A scheme or port left out may be any. */
export function parseHost(text: string): ((url: URL) => boolean) | undefined {
  const [, scheme, wildcard, given = '', port] = HOST.exec(text) ?? [];
  if (!URL.canParse(`http://${given}:${port ?? ''}`)) return undefined;
  const name = withoutFinalDot(new URL(`http://${given}`).hostname);
  if (wildcard && !name.includes('.')) return undefined;
  return (url) =>
    (wildcard ? withoutFinalDot(url.hostname).endsWith(`.${name}`) : withoutFinalDot(url.hostname) === name) &&
    (scheme === undefined || url.protocol === `${scheme.toLowerCase()}:`) &&
    (port === undefined || Number(port) === Number(url.port || (url.protocol === 'https:' ? 443 : 80)));
}

export const isAmongHosts = (hosts: readonly string[], url: URL): boolean =>
  hosts.some((host) => parseHost(host)?.(url));
