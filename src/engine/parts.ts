/** The one place where the parts of the kernel are made and handed to each other. */
import type { Work } from '../krl/runtime/types.ts';
import type { Key } from '../store/store.ts';
import type { Basics } from './background/basics.ts';
import { Deletions } from './background/deletions.ts';
import { httpRunners } from './background/http-tasks.ts';
import { Mailboxes } from './background/mailboxes.ts';
import { Pressure } from './background/pressure.ts';
import { Secrets } from './background/secrets.ts';
import { Tasks } from './background/tasks.ts';
import { Timers } from './background/timers.ts';
import { systemClock } from './clock.ts';
import { Registry } from './code/registry.ts';
import { Commit, type CommitTargets } from './commit/commit.ts';
import { Reservations } from './commit/reservations.ts';
import { Notices } from './commit/notices.ts';
import { bodyOfMail, specOfMail } from './mail-handling.ts';
import { Modules } from './modules/index.ts';
import { KrlNetwork } from './net/krl-network.ts';
import type { EngineOptions, Logger } from './options.ts';
import { Admission } from './run/admission.ts';
import { Counters } from './run/counters.ts';
import { Globals } from './run/globals.ts';
import { Arrivals } from './run/other-meshes.ts';
import { Runner } from './run/runner.ts';
import type { Runtime } from './run/runtime.ts';
import { NORMAL } from './run/transaction.ts';
import { Activity } from './scheduling/activity.ts';
import type { Actor } from './scheduling/actor.ts';
import { MemoryWatch } from './scheduling/memory.ts';
import { Scheduler } from './scheduling/scheduler.ts';
import { StallWatch } from './scheduling/stalls.ts';
import type { Mail } from './state/documents.ts';
import { Subtrees } from './subtrees/index.ts';

const SILENT: Logger = { debug() {}, info() {}, warn() {}, error() {} };

export interface Parts {
  basics: Basics;
  runtime: Runtime;
  mailboxes: Mailboxes;
  subtrees: Subtrees;
  notices: Notices;
  counters: Counters;
  stalls: StallWatch;
}

export function createParts(options: EngineOptions): Parts {
  const { settings, store, fetcher, tracer, clock = systemClock, logger = SILENT, modules = {} } = options;
  const { limits } = settings;
  const { otherMeshes } = options;
  const members = new Modules(modules);
  const activity = new Activity(logger);
  const memory = new MemoryWatch(limits.heapPercent);
  const scheduler = new Scheduler(store, memory, limits);
  const notices = new Notices(store, activity);

  const reserved = new Reservations();
  const basics: Basics = {
    store,
    begin: (base) => new Commit(targets, base),
    reserved,
    scheduler,
    activity,
    clock,
    logger,
    limits,
  };
  const secrets = new Secrets(basics, settings, options.secrets);
  const network = new KrlNetwork(settings, fetcher, activity.stopped, options.secrets && secrets);
  const mailboxes = new Mailboxes(basics, (actor, key, mail) => handleMail(runner, actor, key, mail));
  const tasks = new Tasks(basics, { ...options.taskRunners, ...httpRunners(network, clock) });
  const { announce } = notices;
  const targets: CommitTargets = {
    store,
    limits,
    activity,
    scheduler,
    mailboxes,
    tasks,
    announce,
    reserved,
    otherMeshes,
  };
  const deletions = new Deletions(basics);

  const counters = new Counters(clock);
  const stalls = new StallWatch();
  const pressure = new Pressure(basics, tasks, deletions);
  const runner: Runner = new Runner(basics, { memory, stalls, pressure, counters }, () => runtime);
  const runtime: Runtime = {
    settings,
    limits,
    clock,
    store,
    registry: new Registry(limits, Object.keys(modules)),
    globals: new Globals(basics.begin, memory),
    members,
    admission: new Admission(store, settings, deletions, scheduler, otherMeshes),
    otherMeshes,
    runner,
    network,
    secrets,
    deletions,
    timers: new Timers(basics, deletions, options.holdsTimers),
    tasks,
    tracer,
  };
  otherMeshes?.connect(new Arrivals(basics, runner));
  return { basics, runtime, mailboxes, subtrees: new Subtrees({ ...runtime, ...basics }), notices, counters, stalls };
}

/** The mail leaves the store in the commit that holds its effects. */
function* handleMail(runner: Runner, actor: Actor, key: Key<Mail>, mail: Mail): Work<void> {
  const spec = specOfMail(mail, NORMAL);
  spec.beforeCommit = (commit) => commit.removeMail(key, mail);
  yield* runner.transact(actor, spec, bodyOfMail(mail));
}
