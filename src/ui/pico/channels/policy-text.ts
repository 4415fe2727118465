// Policies as lines such as `allow freezer:*` and `deny example.freezer/reset`.
import type { Ceiling } from '../../../policy/index.ts';

export interface PolicyText {
  events: string;
  queries: string;
}

export type Side = keyof PolicyText;

interface Line {
  verb: 'allow' | 'deny';
  /** A domain or a rid. */
  scope: string;
  name: string;
}

const SEPARATORS = { events: ':', queries: '/' };
const SAMPLES = { events: 'allow domain:name', queries: 'allow rid/name' };

// A part with unusual characters is written as a JSON string, so that every stored policy can be edited.
const PART = String.raw`"(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*"|[^\s:/"]+`;
const LINE = new RegExp(String.raw`^(allow|deny)\s+(${PART})\s*[:/]\s*(${PART})$`);

const quote = (part: string) => (/^(\*|[^\s:/"*]+)$/.test(part) ? part : JSON.stringify(part));
const unquote = (part: string) => (part.startsWith('"') ? (JSON.parse(part.replaceAll('\t', '\\t')) as string) : part);

function write(side: Side, lines: Line[]): string {
  return lines.map(({ verb, scope, name }) => `${verb} ${quote(scope)}${SEPARATORS[side]}${quote(name)}`).join('\n');
}

function read(side: Side, text: string): { lines: Line[]; problem?: string } {
  const lines: Line[] = [];
  for (const [index, typed] of text.split('\n').entries()) {
    if (typed.trim() === '') continue;
    const [, verb, scope = '', name = ''] = LINE.exec(typed.trim()) ?? [];
    if (verb !== 'allow' && verb !== 'deny') {
      return { lines, problem: `Line ${index + 1} should read like “${SAMPLES[side]}”, or start with deny.` };
    }
    const partial = [scope, name].find((part) => part !== '*' && !part.startsWith('"') && part.includes('*'));
    if (partial)
      return {
        lines,
        problem: `Line ${index + 1}: * stands only for a whole name, so “${partial}” would match nothing.`,
      };
    lines.push({ verb, scope: unquote(scope), name: unquote(name) });
  }
  return { lines };
}

const VERBS = ['allow', 'deny'] as const;

export function policyText({ eventPolicy, queryPolicy }: Ceiling): PolicyText {
  return {
    events: write(
      'events',
      VERBS.flatMap((verb) => eventPolicy[verb].map(({ domain, name }) => ({ verb, scope: domain, name }))),
    ),
    queries: write(
      'queries',
      VERBS.flatMap((verb) => queryPolicy[verb].map(({ rid, name }) => ({ verb, scope: rid, name }))),
    ),
  };
}

/** `policies` is absent while a line cannot be read. */
export function readPolicies(text: PolicyText): { policies?: Ceiling; problems: Partial<PolicyText> } {
  const [events, queries] = [read('events', text.events), read('queries', text.queries)];
  const problems = { events: events.problem, queries: queries.problem };
  if (events.problem || queries.problem) return { problems };
  const policy = <Rule>(lines: Line[], rule: (line: Line) => Rule) => ({
    allow: lines.filter(({ verb }) => verb === 'allow').map(rule),
    deny: lines.filter(({ verb }) => verb === 'deny').map(rule),
  });
  const eventPolicy = policy(events.lines, ({ scope, name }) => ({ domain: scope, name }));
  const queryPolicy = policy(queries.lines, ({ scope, name }) => ({ rid: scope, name }));
  return { problems, policies: { eventPolicy, queryPolicy } };
}

/** The smallest edit that permits or refuses one call, given as `domain:name` or `rid/name`. A wildcard deny still wins. */
export function withCall(text: PolicyText, side: Side, call: string, permitted: boolean): PolicyText {
  const [scope = '', name = ''] = call.split(SEPARATORS[side]);
  const others = read(side, text[side]).lines.filter((line) => line.scope !== scope || line.name !== name);
  const allowed = others.some(
    (line) => line.verb === 'allow' && [scope, '*'].includes(line.scope) && [name, '*'].includes(line.name),
  );
  const added: Line[] = allowed === permitted ? [] : [{ verb: permitted ? 'allow' : 'deny', scope, name }];
  return { ...text, [side]: write(side, [...others, ...added]) };
}
