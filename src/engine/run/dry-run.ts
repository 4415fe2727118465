import { PicoError } from '../../errors.ts';
import type { Json, JsonMap } from '../../json.ts';
import type { Tracer } from '../../krl/runtime/types.ts';
import { Masker } from '../../masking.ts';
import type { Overlay } from '../../store/overlay.ts';
import type { RehearseOptions } from '../api.ts';
import { findAnswer } from '../net/canned.ts';
import type { OutsideCall, TraceStep } from '../records.ts';
import { brief } from '../../krl/runtime/brief.ts';

const MAX_STEPS = 5_000;

/** What a dry run is given and what it observes, in every pico it queries. */
export class DryRun {
  readonly outsideCalls: OutsideCall[] = [];
  readonly steps: TraceStep[] = [];
  readonly tracer: Tracer | undefined;
  /** Shared by all its transactions, as its steps are. */
  readonly masker = new Masker();
  stepsCut = false;
  private muted = 0;

  /** `world` holds what earlier transactions of a dry run across picos wrote. */
  constructor(
    private readonly options: RehearseOptions,
    readonly world?: Overlay,
  ) {
    if (!options.trace) return;
    this.tracer = {
      rule: (rid, rule, line) => this.step({ kind: 'rule', rid, rule, line }),
      binding: (rid, name, value, line) => {
        if (!this.stepsCut && !this.muted) this.step({ kind: 'binding', rid, name, value: brief(value), line });
      },
      branch() {},
    };
  }

  get answers(): RehearseOptions['answers'] {
    return this.options.answers;
  }

  /** For evaluating globals, which happens only at their first use. A trace must not depend on when that was. */
  mute(): () => void {
    this.muted++;
    return () => this.muted--;
  }

  step(step: TraceStep): void {
    if (this.steps.length === MAX_STEPS) this.stepsCut = true;
    else if (this.tracer) this.steps.push(step);
  }

  /** The canned result for an outside call. Without one the run stops here. */
  answer(call: string, args: JsonMap, url?: string): Json {
    const found = findAnswer(this.options.answers, call, url);
    this.outsideCalls.push({ call, url, args, answered: found !== undefined });
    if (found) return found.result;
    const example = JSON.stringify([{ call, url, result: {} }]);
    throw new PicoError(
      'failed',
      'outside_call',
      `The dry run stopped at the outside call ${call}${url ? ` to ${url}` : ''}. To go on, give its result in answers: ${example}.`,
    );
  }
}
