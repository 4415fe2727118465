import { useEffect, useMemo, useReducer, useRef, useState } from 'preact/hooks';
import type { Notice } from '../../engine/records.ts';
import type { ErrorBody } from '../../errors.ts';
import { errorBody } from './http.ts';
import { epoch, refresh, revision, useNotices } from './live.ts';
import { ignoreSecondClick } from './second-click.ts';

const REST_MS = 250;

/** A slow task rests this many times as long as it ran, so that an open page never keeps the engine busy. */
const REST_FACTOR = 3;
const MAX_REST_MS = 5000;

/** Runs the task one at a time with a rest between runs. Any number of calls meanwhile cause one more run. */
export function coalesce(task: () => Promise<void>): () => void {
  let running = false;
  let wanted = false;
  const run = () => {
    wanted = running;
    if (running) return;
    running = true;
    const started = performance.now();
    const again = () => {
      running = false;
      if (wanted) run();
    };
    const restMs = () => Math.min(Math.max(REST_MS, (performance.now() - started) * REST_FACTOR), MAX_REST_MS);
    void task().finally(() => setTimeout(again, restMs()));
  };
  return run;
}

export interface Loaded<Data> {
  /** Stays in place during a reload, and when one fails. */
  data?: Data;
  error?: ErrorBody;
  reload: () => void;
}

type Replaceable<Data> = Loaded<Data> & { replace: (data: Data) => void };

/** Works out something that only `keys` decide, such as a diff. For what can change in the engine, see `useLoad`. */
export function useOnce<Data>(load: () => Promise<Data>, keys: unknown[]): Replaceable<Data> {
  const latest = useRef(load);
  latest.current = load;
  const [, render] = useReducer((count: number, _: void) => count + 1, 0);

  const loader = useMemo(() => {
    const state: Loaded<Data> & { dropped?: boolean } = {
      reload: coalesce(async () => {
        if (state.dropped) return;
        const before = state.data;
        try {
          const data = await latest.current();
          // What replaced the data meanwhile is newer than this answer.
          if (state.data === before) state.data = data;
          state.error = undefined;
        } catch (error) {
          state.error = errorBody(error);
        }
        render();
      }),
    };
    return state;
  }, keys);

  useEffect(() => {
    loader.reload();
    return () => {
      loader.dropped = true;
    };
  }, [loader]);
  useEffect(() => loader.error && loader.reload(), [epoch.value]);
  const replace = (data: Data) => {
    loader.data = data;
    render();
  };
  return { ...loader, replace };
}

/**
 * The one way for a view to follow the engine. It loads again after each of the user's actions and at each pulse, so
 * nothing stays stale whoever changed it. `soonAfter` picks the notices that should not wait for the pulse.
 */
export function useLoad<Data>(
  load: () => Promise<Data>,
  keys: unknown[],
  soonAfter?: (notice: Notice) => boolean,
): Replaceable<Data> {
  const loaded = useOnce(load, keys);
  const atMount = useRef(revision.peek());
  useEffect(() => {
    if (revision.value !== atMount.current) loaded.reload();
  }, [revision.value]);
  useNotices((notice) => soonAfter?.(notice) && loaded.reload());
  return loaded;
}

export interface Action<Args extends unknown[]> {
  run: (...args: Args) => void;
  busy: boolean;
  error?: ErrorBody;
  /** Drops the error. Call it when the input that was refused changes. */
  forget: () => void;
}

/**
 * The one way to run something that the user starts. It cannot be started twice at once, nor by a double click. Its
 * failure is kept for showing, and every view loads again when it ends.
 */
export function useAction<Args extends unknown[]>(perform: (...args: Args) => unknown): Action<Args> {
  const [state, setState] = useState<{ busy: boolean; error?: ErrorBody }>({ busy: false });
  const running = useRef(false);

  const attempt = async (args: Args) => {
    const ended = ignoreSecondClick();
    running.current = true;
    setState({ busy: true });
    try {
      await perform(...args);
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: errorBody(error) });
    }
    running.current = false;
    ended();
    refresh();
  };
  return {
    ...state,
    run: (...args) => void (running.current || attempt(args)),
    forget: () => setState((now) => (now.error ? { busy: now.busy } : now)),
  };
}

/** The value once it has stopped changing. */
export function useSettled<Value>(value: Value, delayMs = 200): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), delayMs);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

const drafts = new Map<string, unknown>();

/** `useState` that outlives the component, so what was typed is still there after a look at another view. */
export function useDraft<Value>(key: string, initial: () => Value): [Value, (value: Value) => void] {
  const [, setRevision] = useState(0);
  const set = (value: Value) => {
    drafts.set(key, value);
    setRevision((revision) => revision + 1);
  };
  return [drafts.has(key) ? (drafts.get(key) as Value) : initial(), set];
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · picomesh`;
  }, [title]);
}

/** Loads again more often than the pulse, while the page can be seen. */
export function usePolling(reload: () => void, everyMs: number): void {
  useEffect(() => {
    const timer = setInterval(() => document.hidden || reload(), everyMs);
    return () => clearInterval(timer);
  }, [reload]);
}
