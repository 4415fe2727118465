// The chat panel: one conversation, or the form that starts one and the list of the others.
import { ChevronLeft, Trash2, X } from 'lucide-preact';
import { useState } from 'preact/hooks';
import type { ChatChoices } from '../../agents/chat/items.ts';
import { Button } from '../kit/button.tsx';
import { Badge, Part } from '../kit/parts.tsx';
import { Await } from '../kit/states.tsx';
import { useLoad } from '../lib/hooks.ts';
import { request } from '../lib/http.ts';
import { recall, remember } from '../lib/storage.ts';
import { chatPath } from './follow.ts';
import { NoAgents, Setup } from './setup.tsx';
import { Thread } from './thread.tsx';

function Overview({ onOpen }: { onOpen: (id: string) => void }) {
  const loaded = useLoad(() => request<ChatChoices>('GET', 'api/chat'), []);
  return (
    <div class="chat-body stack loose">
      <Await loaded={loaded}>
        {(choices) => (
          <>
            {choices.agents.length + choices.models.length > 0 ? (
              <Setup choices={choices} onStarted={onOpen} />
            ) : (
              <NoAgents isOperator={choices.isOperator} />
            )}
            {choices.conversations.length > 0 && (
              <Part title="Conversations">
                {choices.conversations.toReversed().map(({ id, title, agent, state }) => (
                  <div key={id} class="chat-line">
                    <button type="button" class="item" onClick={() => onOpen(id)}>
                      <span class="clip">{title || agent}</span>
                      {state !== 'ready' && <Badge>{state}</Badge>}
                    </button>
                    <Button
                      icon={Trash2}
                      label={`End and remove ${title || agent}`}
                      onClick={() => request('DELETE', chatPath(id))}
                    />
                  </div>
                ))}
              </Part>
            )}
          </>
        )}
      </Await>
    </div>
  );
}

export function ChatPanel({ onHide }: { onHide: () => void }) {
  const [id, setId] = useState(recall('chat'));
  const open = (next?: string) => {
    remember('chat', next);
    setId(next);
  };
  return (
    <>
      <header class="chat-head row">
        {id !== undefined && <Button icon={ChevronLeft} label="All conversations" onClick={() => open()} />}
        <h2 class="grow">Chat</h2>
        <Button icon={X} label="Hide the chat" onClick={onHide} />
      </header>
      {id === undefined ? <Overview onOpen={open} /> : <Thread key={id} id={id} onNew={() => open()} />}
    </>
  );
}
