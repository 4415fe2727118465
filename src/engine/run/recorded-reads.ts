import type { Scope, Value, Work } from '../../krl/runtime/types.ts';
import type { Builtin, Turn } from './turn.ts';

/** Members that tell only of the code, or of an event, which globals never see. */
const isSameEverywhere = ({ module, name, effect }: Builtin): boolean =>
  effect === 'pure' || module === 'event' || ((module === 'meta' || module === 'ctx') && name === 'rid');

const lastsUntilInstall = ({ module, name }: Builtin): boolean =>
  module === 'meta' || (module === 'ctx' && name.startsWith('rid_'));

/** Records what one evaluation of globals reads, or gives the recorded values back in the same order. */
export class RecordedReads {
  /** The evaluation depended on the pico or the moment. */
  isPersonal = false;
  readonly replaying: boolean;
  readonly values: Value[];
  private position = 0;

  constructor(recorded?: Value[]) {
    this.replaying = recorded !== undefined;
    this.values = recorded ?? [];
  }

  value(read: () => Value): Value {
    this.isPersonal = true;
    return this.replaying ? this.values[this.position++] : this.record(read());
  }

  call(builtin: Builtin, turn: Turn, scope: Scope, args: readonly Value[]): Value | Work<Value> {
    const run = () => builtin.run(turn, scope, ...args);
    if (isSameEverywhere(builtin)) return run();
    this.isPersonal = true;
    if (lastsUntilInstall(builtin)) return run();
    return builtin.waits ? this.wait(run as () => Work<Value>) : this.value(run as () => Value);
  }

  private *wait(start: () => Work<Value>): Work<Value> {
    return this.replaying ? this.values[this.position++] : this.record(yield* start());
  }

  private record(value: Value): Value {
    this.values.push(value);
    return value;
  }
}
