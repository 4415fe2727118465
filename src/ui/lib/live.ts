import { signal } from '@preact/signals';
import { useEffect, useRef } from 'preact/hooks';
import type { Notice } from '../../engine/records.ts';

const RETRY_MS = 1500;

export const connection = signal<'connecting' | 'live' | 'lost'>('connecting');
/** Counts the times the stream opened. Notices before that are missed, so whatever is shown loads again. */
export const epoch = signal(0);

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
 * because a browser allows only six connections to one host and the seventh tab would hang.
 */
export function connect(onLost: () => void): () => void {
  let stream: EventSource | undefined;
  let retry: number | undefined;

  const close = () => {
    stream?.close();
    clearTimeout(retry);
  };
  const open = () => {
    close();
    if (document.hidden) return;
    stream = new EventSource('api/live');
    stream.onopen = () => {
      connection.value = 'live';
      epoch.value++;
    };
    stream.onmessage = ({ data }: MessageEvent<string>) => {
      const notice = JSON.parse(data) as Notice;
      for (const listener of listeners) listener(notice);
    };
    // EventSource gives up for good on an HTTP error, such as a proxy's 502, so the retrying is done here.
    stream.onerror = () => {
      close();
      connection.value = 'lost';
      onLost();
      retry = window.setTimeout(open, RETRY_MS);
    };
  };

  open();
  document.addEventListener('visibilitychange', open);
  return () => {
    document.removeEventListener('visibilitychange', open);
    close();
  };
}
