import { useEffect, useState } from 'preact/hooks';
import type { ChatChanges } from '../../agents/chat/items.ts';
import type { ErrorBody } from '../../errors.ts';
import { errorBody, request } from '../lib/http.ts';

const REST_MS = 60;
const RETRY_MS = 1500;

export const chatPath = (id: string) => `api/chat/${encodeURIComponent(id)}`;

/** A hidden tab holds no request open, because a browser allows only six to one host. */
const whenSeen = (afterMs: number) =>
  new Promise<void>((resolve) => {
    const check = () =>
      document.hidden ? document.addEventListener('visibilitychange', check, { once: true }) : resolve();
    setTimeout(check, afterMs);
  });

function merged(before: ChatChanges | undefined, changes: ChatChanges): ChatChanges {
  const items = new Map([...(before?.items ?? []), ...changes.items].map((item) => [item.id, item]));
  return { ...changes, items: [...items.values()].sort((a, b) => a.id - b.id) };
}

/** A conversation with all its items, kept current. `gone` says why the engine no longer has it. */
export function useConversation(id: string): { chat?: ChatChanges; gone?: ErrorBody } {
  const [state, setState] = useState<{ chat?: ChatChanges; gone?: ErrorBody }>({});
  useEffect(() => {
    let isWanted = true;
    let waiting: AbortController | undefined;
    const letGo = () => waiting?.abort();
    async function follow(): Promise<void> {
      let chat: ChatChanges | undefined;
      while (isWanted && chat?.state !== 'ended') {
        waiting = new AbortController();
        try {
          const path = `${chatPath(id)}${chat ? `?after=${chat.revision}` : ''}`;
          chat = merged(chat, await request<ChatChanges>('GET', path, undefined, waiting.signal));
          setState({ chat });
          await whenSeen(REST_MS);
        } catch (error) {
          const gone = errorBody(error);
          if (gone.code === 'unknown_chat') return setState({ chat, gone });
          await whenSeen(waiting.signal.aborted ? 0 : RETRY_MS);
        }
      }
    }
    void follow();
    document.addEventListener('visibilitychange', letGo);
    return () => {
      isWanted = false;
      letGo();
      document.removeEventListener('visibilitychange', letGo);
    };
  }, [id]);
  return state;
}
