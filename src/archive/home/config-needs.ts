// The config keys under which the imported picos work as they did. A key that is set already is not named.
import { dirname, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Config, defaultBaseUrl } from '../../config/config.ts';
import type { Json } from '../../json.ts';
import type { OldPicos } from './picos.ts';
import type { ConfigNeed, Counts } from './report.ts';

const HOSTS_NAMED = 3;

function folderOf(url: string): string[] {
  try {
    return url.startsWith('file:') ? [dirname(fileURLToPath(url))] : [];
  } catch {
    // The home may come from another kind of system.
    return [];
  }
}

const isWithin = (root: string, folder: string): boolean => `${folder}${sep}`.startsWith(`${root}${sep}`);

export function configNeeds(config: Config, picos: OldPicos, counts: Counts, oldUrl: string | undefined): ConfigNeed[] {
  const needs: ConfigNeed[] = [];
  const need = (isNeeded: boolean, key: string, value: Json, reason: string): void => {
    if (isNeeded) needs.push({ key, value, reason });
  };
  const sources = picos.sources.all();
  const peers = [...picos.bundled.peerHosts].slice(0, HOSTS_NAMED).join(', ');
  const oldPort = Number(/^http:\/\/localhost:(\d+)$/.exec(oldUrl ?? '')?.[1]);
  const knowers = [peers && `peers on ${peers}`, counts.passkeys > 0 && 'passkeys'].filter(Boolean).join(' and ');

  need(
    config.host === '127.0.0.1',
    'host',
    '0.0.0.0',
    'Set it if devices or peers on other machines call this engine. pico-engine listened on every interface.',
  );
  need(oldPort > 0 && oldPort !== config.port, 'port', oldPort, 'pico-engine last listened there.');
  need(
    oldUrl === undefined
      ? knowers !== '' && config.baseUrl === undefined
      : oldUrl !== (config.baseUrl ?? defaultBaseUrl(config.host, oldPort || config.port)) ||
          (peers !== '' && config.baseUrl === undefined),
    'baseUrl',
    oldUrl ?? "<the old engine's address>",
    `Keep the old engine's address, which ${knowers || 'callers'} depend on.`,
  );

  const folders = [...new Set(sources.flatMap(({ url }) => folderOf(url)))];
  const closed = folders.filter(
    (folder) =>
      ![...config.rulesetRoots, ...folders.filter((each) => each !== folder)].some((root) => isWithin(root, folder)),
  );
  need(
    closed.length > 0,
    'rulesetRoots',
    [...config.rulesetRoots, ...closed],
    'Rulesets came from these folders. KRL may install or flush a file: URL only under one that is listed.',
  );
  const pages = [...new Set(sources.filter(({ needsOrigin }) => needsOrigin).map(({ rid }) => rid))];
  need(
    pages.length > 0 && config.pagesUrl === undefined,
    'pagesUrl',
    '<a URL with a host name of its own>',
    `Pages that use cookies or local storage need it, and those of ${pages.join(', ')} seem to.`,
  );

  const sourceBytes = sources.reduce((most, { bytes }) => Math.max(most, bytes), 0);
  for (const [name, most] of Object.entries({ ...picos.largest, sourceBytes })) {
    const limit = config.limits[name as 'timers' | 'entitySize' | 'sourceBytes'];
    need(most >= limit, `limits.${name}`, 2 * most, `The home already reaches ${most}, and the limit is ${limit}.`);
  }
  need(
    !config.legacyErrorStatus,
    'legacyErrorStatus',
    true,
    'Set it if a client expects status 200 with an error, as pico-engine answered.',
  );
  need(
    !config.allowLocalhostChannelBypass,
    'allowLocalhostChannelBypass',
    true,
    "Set it if scripts on this machine use /api/ui-context or a UI channel, which are now the owner's alone.",
  );
  return needs;
}
