import { type Call, type ChannelRights, describeCall, type GlobalDeny } from './channel.ts';
import type { EventRule, QueryRule } from './policy.generated.ts';
import { CONSOLE_QUERY, escapesConfinement, isHandshake } from './standard.ts';

type Rule = EventRule | QueryRule;

export interface Decision {
  allowed: boolean;
  /** The list that decided (`noAllow`: no rule matched), or the reason that comes from the channel's kind. */
  by: 'allow' | 'deny' | 'noAllow' | 'globalDeny' | 'handshake' | 'confinement' | 'console';
  /** The rule that matched, when a list decided. */
  rule?: Rule;
  /** Why, and after a refusal what to change. Refusals open with the words that pico-engine's clients look for. */
  sentence: string;
}

const DENIED = 'Denied by channel policy';
const NOT_ALLOWED = 'Not allowed by channel policy';

const scopeOf = (rule: Rule) => ('domain' in rule ? rule.domain : rule.rid);
const show = (rule: Rule) => `${scopeOf(rule)}${'domain' in rule ? ':' : '/'}${rule.name}`;

function findMatch(rules: Rule[], call: Call): Rule | undefined {
  const scope = scopeOf(call);
  return rules.find(
    (rule) => (rule.name === call.name || rule.name === '*') && (scopeOf(rule) === scope || scopeOf(rule) === '*'),
  );
}

/** Whether a channel permits a call. The dispatcher and the schema filter both ask here, so they cannot disagree. */
export function decide(channel: ChannelRights, call: Call, globalDeny: GlobalDeny): Decision {
  const what = describeCall(call);
  const banned = findMatch(call.kind === 'event' ? globalDeny.events : globalDeny.queries, call);
  if (banned) {
    const key = call.kind === 'event' ? 'globalEventDeny' : 'globalQueryDeny';
    const sentence = `${DENIED}: ${what} matches ${show(banned)} in the engine's ${key}. No channel permits it while the config holds that rule.`;
    return { allowed: false, by: 'globalDeny', rule: banned, sentence };
  }
  return decideByKind(channel, call, what) ?? decideByPolicy(channel, call, what);
}

function decideByKind({ kind }: ChannelRights, call: Call, what: string): Decision | undefined {
  if (call.kind === 'query' && call.name === CONSOLE_QUERY && kind !== 'ui') {
    const sentence = `${NOT_ALLOWED}: the console (${CONSOLE_QUERY}) is for the owner. Use the pico's UI channel or the eval_krl operation.`;
    return { allowed: false, by: 'console', sentence };
  }
  if (kind === 'subscription' && isHandshake(call)) {
    const sentence = `Allowed: ${what} completes or ends a subscription, which its channel always admits.`;
    return { allowed: true, by: 'handshake', sentence };
  }
  if (kind === 'confinedParent' && escapesConfinement(call)) {
    const sentence =
      `${NOT_ALLOWED}: a child under a narrower policy ceiling than its parent's cannot use ${what} on its family channel. ` +
      "Send an application event instead, and let one of the parent's rules act on it.";
    return { allowed: false, by: 'confinement', sentence };
  }
  return undefined;
}

function decideByPolicy(channel: ChannelRights, call: Call, what: string): Decision {
  const key = call.kind === 'event' ? 'eventPolicy' : 'queryPolicy';
  const denied = findMatch(channel[key].deny, call);
  if (denied) {
    const sentence = `${DENIED}: ${what} matches ${show(denied)} in ${key}.deny. Use another channel, or have the owner remove that rule.`;
    return { allowed: false, by: 'deny', rule: denied, sentence };
  }
  const rule = findMatch(channel[key].allow, call);
  if (rule)
    return { allowed: true, by: 'allow', rule, sentence: `Allowed: ${what} matches ${show(rule)} in ${key}.allow.` };
  const needed = call.kind === 'event' ? { domain: call.domain, name: call.name } : { rid: call.rid, name: call.name };
  const sentence = `${NOT_ALLOWED}: nothing in ${key}.allow matches ${what}. Use another channel, or have the owner add ${JSON.stringify(needed)}.`;
  return { allowed: false, by: 'noAllow', sentence };
}
