// The calls that rulesets take, and the allow rules that let none of them through.
import type { CompiledRuleset } from '../engine/api.ts';
import { activeRules } from '../krl/analysis/outline.ts';
import { type Call, type ChannelRights, decide } from '../policy/index.ts';

const knownCalls = new WeakMap<CompiledRuleset, Call[]>();

/** Every event that a ruleset selects and every name that it shares, annotated or not. */
export function callsOf(ruleset: CompiledRuleset): Call[] {
  const known = knownCalls.get(ruleset);
  if (known) return known;
  const { rid, outline } = ruleset;
  const calls: Call[] = [...outline.shares, '__testing'].map((name) => ({ kind: 'query', rid, name }));
  for (const { domain, name } of activeRules(outline).flatMap(({ selects }) => selects))
    calls.push({ kind: 'event', domain, name });
  knownCalls.set(ruleset, calls);
  return calls;
}

/** The allow rules that let no call through to any of these rulesets, as text such as `freezer:*`. */
export function idleAllows(channel: ChannelRights, rulesets: CompiledRuleset[]): string[] {
  const calls = rulesets.flatMap(callsOf);
  const admitsAny = (rights: ChannelRights, kind: Call['kind']) =>
    calls.some((call) => call.kind === kind && decide(rights, call, { events: [], queries: [] }).by === 'allow');
  const { eventPolicy, queryPolicy } = channel;
  const takesAnyEvent = rulesets.some(({ outline }) => activeRules(outline).some(({ select }) => select?.anyEvent));
  return [
    ...eventPolicy.allow
      .filter(
        (rule) => !takesAnyEvent && !admitsAny({ ...channel, eventPolicy: { ...eventPolicy, allow: [rule] } }, 'event'),
      )
      .map(({ domain, name }) => `${domain}:${name}`),
    ...queryPolicy.allow
      .filter((rule) => !admitsAny({ ...channel, queryPolicy: { ...queryPolicy, allow: [rule] } }, 'query'))
      .map(({ rid, name }) => `${rid}/${name}`),
  ];
}
