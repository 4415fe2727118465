// A plan as people and programs read it.
import type { PicoPlan, RulesetStep } from './plan.ts';
import type { Removal } from './prune.ts';

export interface Change {
  action: 'create' | 'update' | 'delete';
  kind: 'pico' | 'ruleset' | 'channel' | 'relationship';
  /** The pico's. */
  path: string;
  /** The rid, the channel's name, or the peer's path. */
  name?: string;
  /** What an update changes, or what goes with a deletion. */
  detail?: string;
  /** Of the pico's UI channel or of the channel, once it exists. */
  eci?: string;
}

function rulesetDetail({ differs, live, compiled }: RulesetStep): string {
  const [from, to] = [live?.compiled?.program.meta.version, compiled.program.meta.version];
  const versions = typeof from === 'string' && typeof to === 'string' && from !== to ? ` ${from} to ${to}` : '';
  return differs.map((what) => (what === 'source' ? `source${versions}` : what)).join(', ');
}

/** `ecis` has what an apply has made, by the pico's plan or the channel's step. */
export function changesOf(plan: PicoPlan, ecis?: Map<object, string>): Change[] {
  const { path } = plan;
  const changes: Change[] = [];
  if (!plan.live) changes.push({ action: 'create', kind: 'pico', path, eci: ecis?.get(plan) });
  for (const step of plan.rulesets) {
    const change = { kind: 'ruleset', path, name: step.compiled.rid } as const;
    if (!step.live) changes.push({ action: 'create', ...change });
    else if (step.differs.length > 0) changes.push({ action: 'update', ...change, detail: rulesetDetail(step) });
  }
  for (const step of plan.channels) {
    const change = { kind: 'channel', path, name: step.wanted.name, eci: step.live?.id ?? ecis?.get(step) } as const;
    if (!step.live) changes.push({ action: 'create', ...change });
    else if (step.differs.length > 0) changes.push({ action: 'update', ...change, detail: step.differs.join(', ') });
  }
  for (const { live, peer } of plan.relationships)
    if (!live) changes.push({ action: 'create', kind: 'relationship', path, name: peer.path });
  return changes;
}

export function removalAsChange(removal: Removal): Change {
  const change = { action: 'delete', kind: removal.kind, path: removal.path } as const;
  if (removal.kind !== 'pico') return { ...change, name: removal.name };
  return removal.descendants > 0 ? { ...change, detail: `with ${removal.descendants} below it` } : change;
}
