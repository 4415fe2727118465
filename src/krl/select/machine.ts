/**
 * The non-deterministic state machine of an event expression. States are worked out as events arrive and never listed
 * in advance, since `and(...)` and `any n` have one for every order of their parts.
 */
import type { Json } from '../../json.ts';
import type { Meter } from '../runtime/meter.ts';
import { PAUSE, type Work } from '../runtime/types.ts';
import type { Aggregation, Pattern } from './plan.ts';

/** A place in a pattern. It is JSON, and its shape follows the pattern's kind. */
export type State = Json;
export const START = 0;

/** Beyond this many states at once the later ones are dropped. Only overlapping parts of `and` or `any` come near it. */
const MAX_STATES = 256;

/** The steps that trying one transition from one state costs. */
const TRANSITION_COST = 10;

export type Captures = (string | null)[];

export interface Input {
  /** The capture groups if the present event matches, else undefined. Asked only about awaited events. */
  match(event: number): Captures | undefined;
  /** A `count` or `repeat` completed with these captures, one list for each of its events. */
  aggregate(aggregate: Aggregation, window: Captures[]): void;
}

/**
 * `moved`: still under way in `state`. `completed`: done, and a `repeat` inside stays in `state`.
 * `spoiled`: the enclosing sequence goes back to its start.
 */
interface Move {
  outcome: 'moved' | 'completed' | 'spoiled';
  state: State;
}

const moved = (state: State): Move => ({ outcome: 'moved', state });
const completed = (state: State): Move => ({ outcome: 'completed', state });

/** Every move from every state, pausing between states. */
function* explore(
  meter: Meter,
  pattern: Pattern,
  states: readonly State[],
  input: Input,
  take: (move: Move) => void,
): Work<void> {
  const metered: Input = {
    ...input,
    match(event) {
      meter.spend(TRANSITION_COST);
      return input.match(event);
    },
  };
  for (const state of states) {
    step(pattern, state, metered).forEach(take);
    if (meter.fuel < 0 && meter.refuel()) yield PAUSE;
  }
}

/** Takes every matching transition from every state. Undefined when there is none. */
export function* advance(
  meter: Meter,
  pattern: Pattern,
  states: readonly State[],
  input: Input,
): Work<{ completed: boolean; states: State[] } | undefined> {
  const underWay = new Map<string, State>();
  const done = new Map<string, State>();
  yield* explore(meter, pattern, states, input, ({ outcome, state }) => {
    const target = outcome === 'completed' ? done : underWay;
    if (target.size < MAX_STATES) target.set(JSON.stringify(state), state);
  });
  if (done.size > 0) return { completed: true, states: [...done.values()] };
  return underWay.size === 0 ? undefined : { completed: false, states: [...underWay.values()] };
}

/** The simple events that could move the machine now. */
export function* awaited(meter: Meter, pattern: Pattern, states: readonly State[]): Work<Set<number>> {
  const events = new Set<number>();
  yield* explore(meter, pattern, states, { match: (event) => void events.add(event), aggregate() {} }, () => {});
  return events;
}

function step(pattern: Pattern, state: State, input: Input): Move[] {
  switch (pattern.kind) {
    case 'event':
      return input.match(pattern.event) ? [completed(START)] : [];
    case 'either':
      return stepEither(pattern.parts, state, input, -1);
    case 'unless':
      return stepEither([pattern.wanted, pattern.spoiler], state, input, 1);
    case 'sequence':
      return stepSequence(pattern, state, input);
    case 'some':
      return stepSome(pattern, state, input);
    case 'group':
      return stepGroup(pattern, state, input);
  }
}

type InPart = [part: number, inner: State];

function stepEither(parts: Pattern[], state: State, input: Input, spoiler: number): Move[] {
  const [begun, inner] = state === START ? [-1, START] : (state as InPart);
  return parts.flatMap((part, index) => {
    if (begun >= 0 && begun !== index) return [];
    return step(part, inner, input).map((move): Move => {
      if (index === spoiler && move.outcome === 'completed') return { outcome: 'spoiled', state: START };
      return { outcome: move.outcome, state: move.state === START ? START : [index, move.state] };
    });
  });
}

function stepSequence({ parts, strict }: Pattern & { kind: 'sequence' }, state: State, input: Input): Move[] {
  const [index, inner] = state === START ? [0, START] : (state as InPart);
  const moves = step(parts[index] as Pattern, inner, input);
  if (moves.length === 0 && strict && index > 0 && inner === START) return [moved(START)];
  return moves.flatMap((move) => {
    if (move.outcome === 'spoiled') return [moved(START)];
    const here = index === 0 && move.state === START ? START : [index, move.state];
    if (move.outcome === 'moved') return [moved(here)];
    if (index === parts.length - 1) return [completed(move.state === START ? START : here)];
    const next = moved([index + 1, START]);
    return move.state === START ? [next] : [next, moved(here)];
  });
}

/** `begun` is -1 between parts. */
type InSome = [finished: number[], begun: number, inner: State];

function stepSome({ count, parts, twins }: Pattern & { kind: 'some' }, state: State, input: Input): Move[] {
  const [finished, begun, inner] = state === START ? [[] as number[], -1, START] : (state as InSome);
  const isFinished = new Set(finished);
  const between = (done: number[]): State => (done.length === 0 ? START : [done, -1, START]);
  // Parts with the same text are interchangeable, so they are taken in one order only.
  const mayBegin = (index: number) =>
    !isFinished.has(index) && (twins[index] === -1 || isFinished.has(twins[index] as number));

  return parts.flatMap((part, index) => {
    if (begun >= 0 ? begun !== index : !mayBegin(index)) return [];
    return step(part, inner, input).flatMap((move) => {
      const here = move.state === START ? between(finished) : [finished, index, move.state];
      if (move.outcome === 'moved') return [moved(here)];
      if (finished.length + 1 >= count) return [completed(move.state === START ? START : here)];
      const next = moved(between([...finished, index].sort((a, b) => a - b)));
      return move.state === START ? [next] : [next, moved(here)];
    });
  });
}

/** The state is the number of events so far or, for an aggregator, their captures. */
function stepGroup(
  { event, count, repeats, aggregate }: Pattern & { kind: 'group' },
  state: State,
  input: Input,
): Move[] {
  const captures = input.match(event);
  if (!captures) return [];
  if (!aggregate) {
    const seen = (state as number) + 1;
    return [seen < count ? moved(seen) : completed(repeats ? count : START)];
  }
  const window = [...(state === START ? [] : (state as Captures[])), captures].slice(-count);
  if (window.length < count) return [moved(window)];
  input.aggregate(aggregate, window);
  return [completed(repeats ? window : START)];
}
