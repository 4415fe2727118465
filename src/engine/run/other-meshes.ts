/**
 * In a cluster each mesh has an engine of its own, and this is the border between them.
 * A call is admitted on the sender's side, as between any two picos. Mail then travels in the sender's commit, and a
 * query as a call to the other engine.
 */
import { PicoError } from '../../errors.ts';
import type { Json } from '../../json.ts';
import type { Work } from '../../krl/runtime/types.ts';
import type { EventCall, QueryCall } from '../api.ts';
import type { Basics } from '../background/basics.ts';
import { Actor, wait } from '../scheduling/actor.ts';
import type { Key } from '../../store/store.ts';
import type { Mail } from '../state/documents.ts';
import type { Admitted } from './admission.ts';
import { lengthenChain } from './chains.ts';
import { runEvent, runQuery } from './dispatch.ts';
import { type Runner, requireRan, valueOf } from './runner.ts';
import { specFor } from './specs.ts';
import type { Chain, Mode, TransactionSpec } from './transaction.ts';
import type { Turn } from './turn.ts';

const PAGE = 500;
/** What a pico waits on while another mesh answers it. */
const ANOTHER_MESH = new Actor('another mesh');
/** No engine sees all of a cycle that crosses meshes. So this long a wait for a pico that waits likewise counts as one. */
const CYCLE_MS = 500;

/** A query from another mesh, with the event to run before it, if any. */
export interface Question {
  admitted: Admitted;
  event?: EventCall;
  query: QueryCall;
  mode: Omit<Mode, 'dryRun'>;
  chain: Omit<Chain, 'holder'>;
}

export function* askOtherMesh(turn: Turn, admitted: Admitted, query: QueryCall, event?: EventCall): Work<Json> {
  const { runtime, txn } = turn;
  const { holder, picoIds, spent } = txn.chain;
  const { dryRun: _rehearsal, ...mode } = turn.mode;
  lengthenChain(runtime, txn.chain, admitted.picoId);
  // What earlier events sent must have arrived, and nothing may leave before what it rests on is durable.
  yield runtime.store.durable();
  holder.waitingOn = ANOTHER_MESH.picoId;
  try {
    const question: Question = { admitted, event, query, mode, chain: { picoIds, spent } };
    return yield* wait(runtime.otherMeshes!.ask(admitted.picoId, question));
  } finally {
    holder.waitingOn = undefined;
  }
}

/** What other meshes send to this one. */
export class Arrivals {
  private collecting: Promise<void> = Promise.resolve();
  private next: Promise<void> | undefined;

  constructor(
    private readonly basics: Basics,
    private readonly runner: Runner,
  ) {}

  /** Moves the mail in the inbox to its picos' mailboxes. Each commit does both halves of that, so none is doubled. */
  collectMail(): Promise<void> {
    const { store, begin } = this.basics;
    const collect = async (): Promise<void> => {
      this.next = undefined;
      for (;;) {
        const page = await store.scan({ prefix: 'inbox/' as Key<Mail>, limit: PAGE });
        if (page.length === 0) return;
        const commit = begin();
        for (const [key, mail] of page) {
          commit.write(key, undefined);
          commit.receive(mail);
        }
        commit.apply();
      }
    };
    return (this.next ??= this.collecting = this.collecting.then(collect, collect));
  }

  async answer({ admitted, event, query, mode, chain: { picoIds, spent } }: Question): Promise<Json> {
    const { runner } = this;
    const { scheduler, clock } = this.basics;
    await this.collectMail();
    // If the chain of waits has been here before, the pico that it last left is the one that waits.
    const waiting = picoIds.map((id) => scheduler.actors.get(id)).findLast((actor) => actor !== undefined);
    const chain: Chain = { holder: waiting ?? new Actor(''), picoIds, spent };
    const spec = (call: EventCall | QueryCall) => specFor(clock.now(), admitted, call, mode, chain);
    const ask = (how: Partial<TransactionSpec>) =>
      runner
        .run({ ...spec(query), ...how }, (turn) => runQuery(turn, query))
        .finally(() => {
          if (waiting?.running) waiting.waitingOn = ANOTHER_MESH.picoId;
        });
    if (event) {
      const [told, asked] = await Promise.all([runner.run(spec(event), (turn) => runEvent(turn, event)), ask({})]);
      requireRan(told);
      return valueOf(asked);
    }
    const withdraw = new AbortController();
    const watch = setInterval(() => scheduler.closesCycle(ANOTHER_MESH, admitted.picoId) && withdraw.abort(), CYCLE_MS);
    const queued = ask({ signal: withdraw.signal }).finally(() => clearInterval(watch));
    // As in any cycle, a query that has not begun reads the pico's last committed state instead.
    const readAtOnce = (error: unknown) =>
      error instanceof PicoError && error.code === 'cancelled'
        ? ask({ mode: { ...mode, writes: false }, detached: true })
        : Promise.reject(error);
    return valueOf(await queued.catch(readAtOnce));
  }
}
