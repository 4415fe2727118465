import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Notice } from '../../engine/records.ts';
import type { ErrorBody } from '../../errors.ts';
import { errorBody } from './http.ts';
import { epoch, useNotices } from './live.ts';

const REST_MS = 250;

/** Runs the task one at a time with a rest between runs. Any number of calls meanwhile cause one more run. */
export function coalesce(task: () => Promise<void>, restMs = REST_MS): () => void {
  let running = false;
  let wanted = false;
  const run = () => {
    wanted = running;
    if (running) return;
    running = true;
    void task().finally(() =>
      setTimeout(() => {
        running = false;
        if (wanted) run();
      }, restMs),
    );
  };
  return run;
}

export interface Loaded<Data> {
  /** Stays in place during a reload, and when one fails. */
  data?: Data;
  error?: ErrorBody;
  reload: () => void;
}

/** Loads when `keys` change, when the connection comes back, and after a notice that makes the data stale. */
export function useLoad<Data>(
  load: () => Promise<Data>,
  keys: unknown[],
  staleAfter?: (notice: Notice) => boolean,
): Loaded<Data> & { replace: (data: Data) => void } {
  const latest = useRef(load);
  latest.current = load;
  const [, setRevision] = useState(0);

  const loader = useMemo(() => {
    const state: Loaded<Data> & { dropped?: boolean } = {
      reload: coalesce(async () => {
        if (state.dropped) return;
        try {
          state.data = await latest.current();
          state.error = undefined;
        } catch (error) {
          state.error = errorBody(error);
        }
        setRevision((revision) => revision + 1);
      }),
    };
    return state;
  }, keys);

  useEffect(
    () => () => {
      loader.dropped = true;
    },
    [loader],
  );
  useEffect(loader.reload, [loader, epoch.value]);
  useNotices((notice) => staleAfter?.(notice) && loader.reload());
  const replace = (data: Data) => {
    loader.data = data;
    setRevision((revision) => revision + 1);
  };
  return { ...loader, replace };
}

export interface Action<Args extends unknown[]> {
  run: (...args: Args) => void;
  busy: boolean;
  error?: ErrorBody;
}

/** Something the user starts. It cannot be started twice at once, and its failure is kept for showing. */
export function useAction<Args extends unknown[]>(perform: (...args: Args) => unknown): Action<Args> {
  const [state, setState] = useState<{ busy: boolean; error?: ErrorBody }>({ busy: false });
  const running = useRef(false);

  const attempt = async (args: Args) => {
    running.current = true;
    setState({ busy: true });
    try {
      await perform(...args);
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: errorBody(error) });
    }
    running.current = false;
  };
  return { ...state, run: (...args) => void (running.current || attempt(args)) };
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

/** Calls `reload` at intervals while the page can be seen. */
export function usePolling(reload: () => void, everyMs: number): void {
  useEffect(() => {
    const timer = setInterval(() => document.hidden || reload(), everyMs);
    return () => clearInterval(timer);
  }, [reload]);
}
