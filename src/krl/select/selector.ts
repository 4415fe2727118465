/** Decides whether a `select when` takes an event: filters, `setting`, aggregators, `within` and saved state. */
import type { Json, JsonMap } from '../../json.ts';
import { attributeOf } from '../runtime/attributes.ts';
import { labelled, type Verdict } from '../runtime/explain.ts';
import { type Host, type KrlEvent, PAUSE, type Value, type Work } from '../runtime/types.ts';
import { firstMatch, num, str, toJson } from '../values/index.ts';
import { advance, awaited, type Captures, START, type State } from './machine.ts';
import type { Aggregation, SelectorPlan, Trigger } from './plan.ts';

/** A compiled `where`. When false, it says why in `verdict`. */
export type Filter = (host: Host, settings: readonly Value[], verdict: Verdict) => Work<boolean>;

/** A compiled attribute pattern that is more than a literal. */
export type ComputedPattern = (host: Host, settings: readonly Value[]) => Work<RegExp>;

/** The parts of a selector that belong to one instance of the ruleset. */
export interface SelectorCode {
  /** By position in `SelectorPlan.triggers`. */
  filters: readonly (Filter | undefined)[];
  /** The same, and then by position in `Trigger.matches`. Absent when every pattern is a literal. */
  patterns?: readonly (readonly (ComputedPattern | undefined)[])[];
  withinMs: number | undefined;
}

interface Progress {
  states: State[];
  /** By slot. */
  settings: Value[];
  /** When the machine left its start. */
  since: number;
}

type Machine = NonNullable<SelectorPlan['machine']>;

interface LinkedTrigger extends Trigger {
  index: number;
  /** By position in `matches`. */
  regexes: (RegExp | undefined)[];
}

export class Selector {
  private readonly triggers: LinkedTrigger[];
  private readonly machine: Machine | undefined;

  constructor(
    private readonly rule: string,
    { triggers, machine }: SelectorPlan,
  ) {
    this.machine = machine;
    this.triggers = triggers.map(({ domain, name, matches, slots }, index) => {
      const regexes = matches.map(({ regex }) => regex && new RegExp(...regex));
      return { domain, name, matches, slots, index, regexes };
    });
  }

  /** The settings, if the rule is selected. The event's domain and name must be those of a trigger. */
  select(host: Host, event: KrlEvent, code: SelectorCode, verdict: Verdict): Work<Value[] | undefined> {
    return this.machine
      ? this.selectInSteps(this.machine, host, event, code, verdict)
      : this.selectAtOnce(host, event, code, verdict);
  }

  private *selectAtOnce(host: Host, event: KrlEvent, code: SelectorCode, verdict: Verdict): Work<Value[] | undefined> {
    const settings: Value[] = [];
    let selected = false;
    for (const trigger of this.triggers) {
      if (!isAbout(trigger, event)) continue;
      const isBare = trigger.matches.length === 0 && !code.filters[trigger.index];
      if (isBare || (yield* test(host, event, trigger, code, settings, verdict))) selected = true;
    }
    return selected ? settings : undefined;
  }

  private *selectInSteps(
    { pattern, fingerprint }: Machine,
    host: Host,
    event: KrlEvent,
    code: SelectorCode,
    verdict: Verdict,
  ): Work<Value[] | undefined> {
    const now = host.now();
    const saved = host.selectorState(this.rule);
    const restored = saved?.selector === fingerprint ? restore(saved) : undefined;
    const expired = restored !== undefined && now - restored.since > (code.withinMs ?? Infinity);
    const before = expired ? undefined : restored;
    const { states, settings, since } = before ?? { states: [START], settings: [], since: now };

    const candidates = yield* awaited(host.meter, pattern, states);
    const matched = new Map<number, Captures>();
    let filterFailed = false;
    for (const trigger of this.triggers) {
      if (!candidates.has(trigger.index) || !isAbout(trigger, event)) continue;
      const captures = yield* test(host, event, trigger, code, settings, verdict);
      if (captures) matched.set(trigger.index, captures);
      else filterFailed = true;
    }
    const result = yield* advance(host.meter, pattern, states, {
      match: (index) => matched.get(index),
      aggregate: (aggregation, window) => aggregate(aggregation, window, settings),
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
      verdict.replace(`${cause}the selector is waiting for ${this.listOf(yield* awaited(host.meter, pattern, next))}`);
    } else if (before) verdict.add(', so the selector went back to its start');
    return undefined;
  }

  private listOf(events: Set<number>): string {
    const triggers = [...events].map((index) => this.triggers[index] as Trigger);
    return [...new Set(triggers.map(({ domain, name }) => `${domain}:${name}`))].join(' or ');
  }

  private save(host: Host, progress: Progress | undefined): void {
    const state = progress && (toJson(host.meter, { selector: this.machine?.fingerprint, ...progress }) as JsonMap);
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

function aggregate({ operator, slots }: Aggregation, window: Captures[], settings: Value[]): void {
  slots.forEach((slot, group) => {
    const column = window.map((captures) => captures[group] ?? undefined);
    settings[slot] = operator === 'push' ? column : AGGREGATORS[operator](column.map((text) => num(text) ?? 0));
  });
}

function restore(saved: JsonMap): Progress {
  // A name with no value must trigger a parameter's default, which JSON's null does not.
  const settings = (saved.settings as Json[]).map((value) => value ?? undefined);
  return { states: saved.states as State[], settings, since: saved.since as number };
}

function isAbout(trigger: Trigger, event: KrlEvent): boolean {
  return trigger.name === event.name && trigger.domain === event.domain;
}

/** Tries one simple event's patterns and `where`. Only if all pass does it change `settings`. */
function* test(
  host: Host,
  event: KrlEvent,
  trigger: LinkedTrigger,
  code: SelectorCode,
  settings: Value[],
  verdict: Verdict,
): Work<Captures | undefined> {
  const captures: Captures = [];
  for (const [position, { attribute, reason }] of trigger.matches.entries()) {
    if (--host.meter.fuel < 0 && host.meter.refuel()) yield PAUSE;
    const computed = code.patterns?.[trigger.index]?.[position];
    const regex = computed ? yield* computed(host, settings) : (trigger.regexes[position] as RegExp);
    const value = attributeOf(event, attribute);
    const match = yield* firstMatch(host.meter, regex, value === undefined ? '' : str(value));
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
