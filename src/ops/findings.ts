// What is risky or mistaken about one channel's policies.
import { z } from 'zod';
import type { GrantInfo } from '../auth/api.ts';
import { isOpenByEci, OPEN_BY_ECI } from '../auth/meshes.ts';
import { idleAllows } from '../deploy/ruleset-calls.ts';
import type { Engine } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import { allowsSurface } from '../policy/channel.ts';
import { type Call, type Channel, type ChannelRights, decide, describeCall, isWildcard } from '../policy/index.ts';
import { runningCode } from './installed.ts';

export const finding = z.object({
  kind: z.enum(['wildcard', 'installs_code', 'makes_channels', 'matches_nothing', 'token_not_required']),
  sentence: z.string(),
});

type Finding = z.output<typeof finding>;

const events = (domain: string, ...names: string[]): Call[] => names.map((name) => ({ kind: 'event', domain, name }));

const INSTALLS_CODE = [
  ...events('wrangler', 'install_ruleset_request', 'rulesets_need_flushing'),
  ...events('engine_ui', 'install', 'flush'),
];
const MAKES_CHANNELS = [
  ...events('wrangler', 'new_channel_request', 'channel_update_request', 'new_child_request'),
  ...events('wrangler', 'subscription', 'relationship', 'new_subscription_request'),
  ...events('engine_ui', 'new_channel', 'new'),
];

export function findingsFor(engine: Engine, pico: PicoInfo, channel: ChannelRights): Finding[] {
  const permitted = (calls: Call[]) => calls.find((call) => decide(channel, call, engine.settings.globalDeny).allowed);
  const [install, make] = [permitted(INSTALLS_CODE), permitted(MAKES_CHANNELS)];
  const findings: Finding[] = [];
  if (isWildcard(channel))
    findings.push({
      kind: 'wildcard',
      sentence: 'An allow rule matches everything, also what is installed later. Name what it needs.',
    });
  if (install)
    findings.push({ kind: 'installs_code', sentence: `It permits the ${describeCall(install)}, which installs code.` });
  if (make)
    findings.push({
      kind: 'makes_channels',
      sentence: `It permits the ${describeCall(make)}, which makes or widens a channel.`,
    });
  for (const rule of idleAllows(channel, runningCode(engine, pico))) {
    const sentence = `The allow rule ${rule} lets no call reach an installed ruleset. Check its spelling, or remove it.`;
    findings.push({ kind: 'matches_nothing', sentence });
  }
  return findings;
}

/** Gives a check for channels that a client was let into, and so knows by ECI. One whose grant has ended still does. */
export function tokenFindings(engine: Engine, grants: GrantInfo[]): (channel: Channel) => Finding[] {
  const granted = new Set(grants.map(({ eci }) => eci));
  const subtrees = new Set(grants.filter(({ surfaces }) => surfaces.includes('mesh')).map(({ picoId }) => picoId));
  function isUnderMeshGrant({ picoId, mcpPolicy }: Channel): boolean {
    if (subtrees.size === 0 || !mcpPolicy || !allowsSurface(mcpPolicy, 'mesh')) return false;
    let id: string | null = picoId;
    while (id && !subtrees.has(id)) id = engine.pico(id)?.parentId ?? null;
    return id !== null;
  }
  return (channel) =>
    (granted.has(channel.id) || isUnderMeshGrant(channel)) && isOpenByEci(engine, channel)
      ? [{ kind: 'token_not_required', sentence: OPEN_BY_ECI }]
      : [];
}
