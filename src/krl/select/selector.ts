/** Decides whether a `select when` takes an event: filters, `setting`, aggregators, `within` and saved state. */
import { createHash } from 'node:crypto';
import type { Json, JsonMap } from '../../json.ts';
import { attributeOf } from '../runtime/attributes.ts';
import { labelled, quoted, type Verdict } from '../runtime/explain.ts';
import { type Host, type KrlEvent, PAUSE, type Value, type Work } from '../runtime/types.ts';
import type { Aggregate, Name, SelectWhen, SimpleEvent } from '../syntax/ast.ts';
import { printSelect } from '../syntax/print.ts';
import { findAll, selectorNames } from '../syntax/walk.ts';
import { num, regexExec, str, toJson } from '../values/index.ts';
import { advance, awaited, type Captures, START, type State } from './machine.ts';
import { isStateless, type Pattern, patternOf } from './pattern.ts';

/** A compiled `where`. When false, it says why in `verdict`. */
export type Filter = (host: Host, settings: readonly Value[], verdict: Verdict) => Work<boolean>;

/** The parts of a selector that belong to one instance of the ruleset. */
export interface SelectorCode {
  /** By position in `Selector.events`. */
  filters: readonly (Filter | undefined)[];
  withinMs: number | undefined;
}

interface Progress {
  states: State[];
  /** By position in `Selector.slots`. */
  settings: Value[];
  /** When the machine left its start. */
  since: number;
}

interface Trigger {
  node: SimpleEvent;
  index: number;
  matches: { attribute: string; regex: RegExp; reason: string }[];
  /** For each `setting` name, its position among the settings. */
  slots: number[];
}

export class Selector {
  readonly events: SimpleEvent[];
  /** Every name that `setting` or an aggregator binds, with its position among the settings. */
  readonly slots: ReadonlyMap<string, number>;
  private readonly pattern: Pattern;
  private readonly triggers: Trigger[];
  /** Tells this selector's saved state from that of an earlier version. Undefined when it saves nothing. */
  private readonly fingerprint: string | undefined;

  constructor(
    private readonly rule: string,
    node: SelectWhen,
  ) {
    this.events = findAll(node.event, 'SimpleEvent');
    const names = new Set(selectorNames(node.event).map(({ text }) => text));
    this.slots = new Map([...names].map((name, slot) => [name, slot]));
    this.pattern = patternOf(node.event);
    this.triggers = this.events.map((event, index) => ({
      node: event,
      index,
      slots: event.setting.map((name) => this.slotOf(name)),
      matches: event.matches.map(({ name, pattern }) => ({
        attribute: name.text,
        regex: new RegExp(pattern.pattern, pattern.flags),
        reason: `attribute \`${name.text}\` did not match ${quoted(pattern)}`,
      })),
    }));
    if (!isStateless(this.pattern))
      this.fingerprint = createHash('sha256').update(printSelect(node)).digest('base64url').slice(0, 16);
  }

  /** The settings, if the rule is selected. The event's domain and name must be among `events`. */
  select(host: Host, event: KrlEvent, code: SelectorCode, verdict: Verdict): Work<Value[] | undefined> {
    return this.fingerprint === undefined
      ? this.selectAtOnce(host, event, code, verdict)
      : this.selectInSteps(host, event, code, verdict);
  }

  private *selectAtOnce(host: Host, event: KrlEvent, code: SelectorCode, verdict: Verdict): Work<Value[] | undefined> {
    const settings: Value[] = [];
    let selected = false;
    for (const trigger of this.triggers) {
      if (!isAbout(trigger.node, event)) continue;
      const isBare = trigger.matches.length === 0 && !trigger.node.where;
      if (isBare || (yield* test(host, event, trigger, code, settings, verdict))) selected = true;
    }
    return selected ? settings : undefined;
  }

  private *selectInSteps(host: Host, event: KrlEvent, code: SelectorCode, verdict: Verdict): Work<Value[] | undefined> {
    const now = host.now();
    const saved = host.selectorState(this.rule);
    const restored = this.restore(saved);
    const expired = restored !== undefined && now - restored.since > (code.withinMs ?? Infinity);
    const before = expired ? undefined : restored;
    const { states, settings, since } = before ?? { states: [START], settings: [], since: now };

    const candidates = yield* awaited(host.meter, this.pattern, states);
    const matched = new Map<SimpleEvent, Captures>();
    let filterFailed = false;
    for (const trigger of this.triggers) {
      if (!candidates.has(trigger.node) || !isAbout(trigger.node, event)) continue;
      const captures = yield* test(host, event, trigger, code, settings, verdict);
      if (captures) matched.set(trigger.node, captures);
      else filterFailed = true;
    }
    const result = yield* advance(host.meter, this.pattern, states, {
      match: (node) => matched.get(node),
      aggregate: (aggregate, window) => this.aggregate(aggregate, window, settings),
    });

    const next = result?.states ?? (filterFailed ? [START] : states);
    const isAtStart = next.every((state) => state === START);
    if (isAtStart) {
      if (saved) this.save(host, undefined);
    } else if (result?.completed) this.save(host, { states: next, settings: [], since: now });
    else if (result) this.save(host, { states: next, settings, since });
    if (result?.completed) return settings;

    if (matched.size > 0 || !filterFailed) {
      const wentBack = isAtStart && before !== undefined;
      const cause = expired
        ? 'the time allowed by `within` ran out; '
        : wentBack
          ? 'this event broke the sequence; '
          : '';
      verdict.replace(`${cause}the selector is waiting for ${listOf(yield* awaited(host.meter, this.pattern, next))}`);
    } else if (before) verdict.add(', so the selector went back to its start');
    return undefined;
  }

  private slotOf({ text }: Name): number {
    return this.slots.get(text) as number;
  }

  private aggregate({ operator, names }: Aggregate, window: Captures[], settings: Value[]): void {
    names.forEach((name, group) => {
      const column = window.map((captures) => captures[group] ?? undefined);
      settings[this.slotOf(name)] =
        operator === 'push' ? column : AGGREGATORS[operator](column.map((text) => num(text) ?? 0));
    });
  }

  private restore(saved: JsonMap | undefined): Progress | undefined {
    if (!saved || saved.selector !== this.fingerprint) return undefined;
    // A name with no value must trigger a parameter's default, which JSON's null does not.
    const settings = (saved.settings as Json[]).map((value) => value ?? undefined);
    return { states: saved.states as State[], settings, since: saved.since as number };
  }

  private save(host: Host, progress: Progress | undefined): void {
    const state = progress && (toJson(host.meter, { selector: this.fingerprint, ...progress }) as JsonMap);
    host.saveSelectorState(this.rule, state);
    host.checkpoint();
  }
}

const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b);
const AGGREGATORS = {
  max: (numbers: number[]) => numbers.reduce((a, b) => Math.max(a, b)),
  min: (numbers: number[]) => numbers.reduce((a, b) => Math.min(a, b)),
  sum,
  avg: (numbers: number[]) => sum(numbers) / numbers.length,
};

function isAbout(node: SimpleEvent, event: KrlEvent): boolean {
  return node.name.text === event.name && node.domain.text === event.domain;
}

/** Tries one simple event's patterns and `where`. Only if all pass does it change `settings`. */
function* test(
  host: Host,
  event: KrlEvent,
  trigger: Trigger,
  code: SelectorCode,
  settings: Value[],
  verdict: Verdict,
): Work<Captures | undefined> {
  const captures: Captures = [];
  for (const { attribute, regex, reason } of trigger.matches) {
    if (--host.meter.fuel < 0 && host.meter.refuel()) yield PAUSE;
    const value = attributeOf(event, attribute);
    const match = regexExec(host.meter, regex, value === undefined ? '' : str(value));
    if (!match) {
      verdict.miss(reason, host.wantsValues ? labelled([attribute], [value ?? null]) : undefined);
      return undefined;
    }
    for (let group = 1; group < match.length; group++) captures.push(match[group] ?? null);
  }
  const bind = (target: Value[]) => {
    trigger.slots.forEach((slot, group) => (target[slot] = captures[group] ?? undefined));
    return target;
  };
  const filter = code.filters[trigger.index];
  host.meter.spend(1 + (settings.length >> 3));
  if (filter && !(yield* filter(host, bind([...settings]), verdict))) return undefined;
  bind(settings);
  return captures;
}

function listOf(events: Set<SimpleEvent>): string {
  return [...new Set([...events].map(({ domain, name }) => `${domain.text}:${name.text}`))].join(' or ');
}
