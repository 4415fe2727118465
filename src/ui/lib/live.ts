import { computed, signal } from '@preact/signals';
import { useEffect, useRef } from 'preact/hooks';
import type { Notice } from '../../engine/records.ts';
import type { ScreenRequest } from '../../ops/ui/open-tabs.ts';
import { newId } from './format.ts';

const RETRY_MS = 1500;
const PULSE_MS = 2500;
const SILENCE_MS = 5000;

/** Tells this browser tab from the owner's others. */
export const TAB_ID = newId();

const streamState = signal<'connecting' | 'live' | 'lost'>('connecting');
const silent = signal(false);

/** `silent`: the stream is open, but the engine does not answer, as when its process is suspended. */
export const connection = computed(() => (streamState.value === 'live' && silent.value ? 'silent' : streamState.value));
/** Counts the times the stream opened. Notices before that are missed. */
export const epoch = signal(0);
/** Counts the times that anything may have changed without a notice. */
export const revision = signal(0);

export function refresh(): void {
  revision.value++;
}

/** Asks the engine something at intervals, and refreshes the views each time it answers. Gives a function that stops. */
function keepPulse(ask: () => Promise<unknown>): () => void {
  let waiting = false;
  const beat = async () => {
    waiting = true;
    const alarm = setTimeout(() => (silent.value = true), SILENCE_MS);
    await ask().then(refresh, () => undefined);
    clearTimeout(alarm);
    waiting = silent.value = false;
  };
  const timer = setInterval(() => void (waiting || document.hidden || beat()), PULSE_MS);
  return () => clearInterval(timer);
}

const listeners = new Set<(notice: Notice) => void>();

export function onNotice(listener: (notice: Notice) => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useNotices(listener: (notice: Notice) => void): void {
  const latest = useRef(listener);
  latest.current = listener;
  useEffect(() => onNotice((notice) => latest.current(notice)), []);
}

/**
 * Keeps the engine's notices flowing until the returned function is called. A hidden tab lets go of its stream,
 * because a browser allows only six connections to one host and the seventh tab would hang. `checkIn` is the request
 * that serves as the pulse.
 */
export function connect(
  checkIn: () => Promise<unknown>,
  onScreenRequest: (request: ScreenRequest) => void,
): () => void {
  let stream: EventSource | undefined;
  let retry: number | undefined;

  const close = () => {
    stream?.close();
    clearTimeout(retry);
  };
  const open = () => {
    close();
    if (document.hidden) return;
    stream = new EventSource(`api/live?tab=${TAB_ID}`);
    stream.onopen = () => {
      streamState.value = 'live';
      epoch.value++;
      refresh();
    };
    stream.onmessage = ({ data }: MessageEvent<string>) => {
      const notice = JSON.parse(data) as Notice;
      for (const listener of listeners) listener(notice);
    };
    stream.addEventListener('screen', ({ data }: MessageEvent<string>) =>
      onScreenRequest(JSON.parse(data) as ScreenRequest),
    );
    // EventSource gives up for good on an HTTP error, such as a proxy's 502, so the retrying is done here.
    stream.onerror = () => {
      close();
      streamState.value = 'lost';
      retry = window.setTimeout(open, RETRY_MS);
    };
  };

  const stopPulse = keepPulse(checkIn);
  open();
  document.addEventListener('visibilitychange', open);
  return () => {
    document.removeEventListener('visibilitychange', open);
    stopPulse();
    close();
  };
}
