/** Offers an event to a ruleset's rules and reports what became of each. */
import type { SelectorPlan } from '../select/plan.ts';
import { type Filter, Selector, type SelectorCode } from '../select/selector.ts';
import { Verdict } from './explain.ts';
import { placed, type Site } from './faults.ts';
import type { Host, KrlEvent, RuleOutcome, Value, Work } from './types.ts';

/** What every instance of a ruleset shares about one active rule. */
export interface RulePlan {
  name: string;
  site: Site;
  /** Undefined for `select where`, whose condition is the rule's one filter. */
  selector: SelectorPlan | undefined;
}

/** The statement that ended a rule and skips the later ones. */
export type Stop = 'last' | 'error';

export interface RuleCode extends SelectorCode {
  body(host: Host, settings: readonly Value[], verdict: Verdict): Work<Stop | undefined>;
}

export class RuleIndex {
  /** Positions in `plans`, in source order, by domain and then name. */
  private readonly named = new Map<string, Map<string, number[]>>();
  private readonly unnamed: number[] = [];
  /** Each is made when its rule is first offered an event. */
  private readonly selectors = new Map<number, Selector>();

  constructor(
    private readonly plans: readonly RulePlan[],
    private readonly traced: boolean,
  ) {
    plans.forEach(({ selector }, position) => {
      if (!selector) this.unnamed.push(position);
      for (const { domain, name } of selector?.triggers ?? []) {
        const byName = this.named.get(domain) ?? new Map<string, number[]>();
        const positions = byName.get(name) ?? [];
        if (positions.at(-1) !== position) positions.push(position);
        this.named.set(domain, byName.set(name, positions));
      }
    });
  }

  listensTo(domain: string, name: string): boolean {
    return this.candidates(domain, name).length > 0;
  }

  *handle(host: Host, event: KrlEvent, codes: readonly RuleCode[]): Work<void> {
    let skipped: string | undefined;
    for (const position of this.candidates(event.domain, event.name)) {
      const { name, site, selector } = this.plans[position] as RulePlan;
      const code = codes[position] as RuleCode;
      if (skipped !== undefined) {
        if (selector) host.outcome({ rule: name, status: 'not_selected', reason: skipped });
        continue;
      }
      try {
        host.enterRule(name);
        if (this.traced) host.tracer?.rule(site.rid, name, site.line);
        const verdict = new Verdict();
        let settings: Value[] | undefined;
        if (selector) settings = yield* this.selectorAt(position, name, selector).select(host, event, code, verdict);
        else if (yield* (code.filters[0] as Filter)(host, [], verdict)) settings = [];
        if (!settings) {
          if (selector) host.outcome(missed(name, 'not_selected', verdict));
          continue;
        }
        verdict.replace(undefined);
        const stop = yield* code.body(host, settings, verdict);
        host.outcome(verdict.fired ? { rule: name, status: 'fired' } : missed(name, 'not_fired', verdict));
        if (stop) skipped = `the earlier rule \`${name}\` ended with \`${stop}\``;
      } catch (error) {
        throw placed(error, host, site);
      }
    }
  }

  private selectorAt(position: number, rule: string, plan: SelectorPlan): Selector {
    let selector = this.selectors.get(position);
    if (!selector) this.selectors.set(position, (selector = new Selector(rule, plan)));
    return selector;
  }

  private candidates(domain: string, name: string): readonly number[] {
    const named = this.named.get(domain)?.get(name);
    if (!named) return this.unnamed;
    return this.unnamed.length === 0 ? named : [...named, ...this.unnamed].sort((a, b) => a - b);
  }
}

function missed(rule: string, status: RuleOutcome['status'], { reason, emptyLoop, values }: Verdict): RuleOutcome {
  return values ? { rule, status, reason, values } : { rule, status, reason: reason ?? emptyLoop };
}
