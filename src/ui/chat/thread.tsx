// An open conversation: what was said, and the box to say more.
import { ArrowUp, Square } from 'lucide-preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button } from '../kit/button.tsx';
import { Form } from '../kit/field.tsx';
import { Callout, Problem } from '../kit/states.tsx';
import { useAction } from '../lib/hooks.ts';
import { request } from '../lib/http.ts';
import { recall, remember } from '../lib/storage.ts';
import { chatPath, useConversation } from './follow.ts';
import { Item } from './item.tsx';
import { useRuleNames } from './links.tsx';
import { TOOL_NAMES } from './setup.tsx';

const NEAR_END_PX = 60;

function Composer({ id, isWorking }: { id: string; isWorking: boolean }) {
  const draftKey = `chat draft ${id}`;
  const [text, setText] = useState(recall(draftKey, 'sessionStorage') ?? '');
  const box = useRef<HTMLTextAreaElement>(null);
  const write = (value: string) => {
    setText(value);
    remember(draftKey, value || undefined, 'sessionStorage');
  };
  const send = useAction(async () => {
    if (isWorking || text.trim() === '') return;
    await request('POST', chatPath(id), { text });
    // What was typed meanwhile stays.
    const typed = box.current?.value ?? text;
    write(typed.startsWith(text) ? typed.slice(text.length) : typed);
  });
  return (
    <Form class="chat-composer stack tight" onSubmit={send.run} onInput={send.forget}>
      <Problem error={send.error} />
      <textarea
        ref={box}
        aria-label="Message"
        placeholder="Enter sends, and Shift+Enter starts a new line"
        dir="auto"
        value={text}
        onInput={(event) => write(event.currentTarget.value)}
        onKeyDown={(event) => {
          // In an input method, Enter only picks a candidate. Safari says so by the key code alone.
          if (event.key !== 'Enter' || event.shiftKey || event.isComposing || event.keyCode === 229) return;
          event.preventDefault();
          send.run();
        }}
      />
      <div class="row">
        {isWorking && (
          <Button icon={Square} onClick={() => request('POST', chatPath(id), { stop: true })}>
            Stop
          </Button>
        )}
        <span class="grow" />
        <Button kind="primary" icon={ArrowUp} submit busy={send.busy} disabled={isWorking || text.trim() === ''}>
          Send
        </Button>
      </div>
    </Form>
  );
}

export function Thread({ id, onNew }: { id: string; onNew: () => void }) {
  const { chat, gone } = useConversation(id);
  const log = useRef<HTMLDivElement>(null);
  /** It follows what comes in, unless the person has scrolled up to read. */
  const isAtEnd = useRef(true);
  useRuleNames();
  useLayoutEffect(() => {
    if (isAtEnd.current) log.current?.scrollTo({ top: log.current.scrollHeight });
  }, [chat, gone]);

  const isOver = gone !== undefined || chat?.state === 'ended';
  const isAsking = chat?.items.some((item) => item.kind === 'permission' && item.answer === undefined);
  const isWorking = chat?.state === 'working' || (chat?.state === 'starting' && chat.items.length > 0);
  const answer = (item: number, option: string) => request('POST', chatPath(id), { item, option });
  return (
    <>
      <div
        ref={log}
        class="chat-body stack"
        role="log"
        aria-label="Conversation"
        aria-busy={isWorking && !isAsking && !isOver}
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          isAtEnd.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
        }}
      >
        {chat && (
          <p class="faint">{[chat.agent, TOOL_NAMES[chat.tools.kind], chat.folder].filter(Boolean).join(' · ')}</p>
        )}
        {chat?.items.map((item) => (
          <Item key={item.id} item={item} onAnswer={isOver ? undefined : answer} />
        ))}
        {gone && <Callout tone="warn">{gone.error}</Callout>}
        {!isOver && !isAsking && chat?.state !== 'ready' && (
          <p class="faint">{{ starting: 'Starting…', working: 'Working…' }[chat?.state as string] ?? 'Loading…'}</p>
        )}
      </div>
      {isOver ? (
        <div class="chat-composer">
          <Button onClick={onNew}>Start a new conversation</Button>
        </div>
      ) : (
        <Composer id={id} isWorking={isWorking} />
      )}
    </>
  );
}
