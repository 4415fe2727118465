// One item of a conversation.
import { Check, Circle, CircleDot, ShieldQuestion, X } from 'lucide-preact';
import type { ChatItem, ChatToolCall } from '../../agents/chat/items.ts';
import { Button } from '../kit/button.tsx';
import { Diff } from '../kit/diff.tsx';
import { Fold } from '../kit/fold.tsx';
import { Callout } from '../kit/states.tsx';
import { Markdown } from './markdown.tsx';

const STATUSES = {
  pending: [Circle, 'plain', 'Not started'],
  in_progress: [CircleDot, 'event', 'In progress'],
  completed: [Check, 'good', 'Done'],
  failed: [X, 'bad', 'Not done'],
} as const;

function Status({ status }: { status: keyof typeof STATUSES }) {
  const [Icon, tone, label] = STATUSES[status];
  return <Icon class={`toned ${tone}`} role="img" aria-label={label} />;
}

function Text({ label, text }: { label: string; text: string | undefined }) {
  if (!text || text === '{}') return null;
  return (
    <pre role="group" aria-label={label} tabIndex={0}>
      {text}
    </pre>
  );
}

const titleOf = ({ title, action = '' }: ChatToolCall) =>
  title.toLowerCase().startsWith(action) ? title : `${action} ${title}`;

function Details({ call: { input, output, diffs } }: { call: ChatToolCall }) {
  return (
    <>
      <Text label="Arguments" text={input} />
      {diffs.map(({ path, diff }, index) => (
        <div key={index} class="stack tight">
          <code class="faint">{path}</code>
          <Diff label={`Changes to ${path}`} diff={diff} />
        </div>
      ))}
      <Text label="Result" text={output} />
    </>
  );
}

type Question = Extract<ChatItem, { kind: 'permission' }>;
/** Absent once the conversation is over. */
type OnAnswer = ((item: number, option: string) => Promise<unknown>) | undefined;

function Permission({ item, onAnswer }: { item: Question; onAnswer: OnAnswer }) {
  if (item.answer !== undefined || !onAnswer) {
    const chosen = item.options.find(({ id }) => id === item.answer);
    return (
      <p class="faint">
        {chosen ? `You answered “${chosen.name}”` : 'Not answered here'}: {titleOf(item)}
      </p>
    );
  }
  return (
    <div class="card padded stack tight chat-question" role="group" aria-label="Permission">
      <p role="alert">
        <ShieldQuestion /> The agent asks for permission: <strong>{titleOf(item)}</strong>
      </p>
      <Details call={item} />
      <div class="row">
        {item.options.map(({ id, name, allows }) => (
          <Button key={id} icon={allows ? Check : X} onClick={() => onAnswer(item.id, id)}>
            {name}
          </Button>
        ))}
      </div>
    </div>
  );
}

export function Item({ item, onAnswer }: { item: ChatItem; onAnswer: OnAnswer }) {
  switch (item.kind) {
    case 'user':
      return (
        <p class="chat-said" dir="auto">
          {item.text}
        </p>
      );
    case 'text':
      return <Markdown text={item.text} />;
    case 'thought':
      return (
        <Fold summary={<span class="faint clip">Thinking: {item.text.slice(0, 200)}</span>}>
          <div class="soft">
            <Markdown text={item.text} />
          </div>
        </Fold>
      );
    case 'notice':
      return (
        <Callout tone={item.tone}>
          <p class="chat-notice">{item.text}</p>
        </Callout>
      );
    case 'plan':
      return (
        <ul class="card padded stack tight" aria-label="Plan">
          {item.entries.map(({ text, status }, index) => (
            <li key={index} class="chat-line">
              <Status status={status} /> <span dir="auto">{text}</span>
            </li>
          ))}
        </ul>
      );
    case 'tool': {
      const summary = (
        <span class="chat-line">
          <Status status={item.status} /> <span class="mono clip">{titleOf(item)}</span>
        </span>
      );
      return (
        <Fold summary={summary} open={item.diffs.length > 0 && item.status !== 'pending'}>
          <Details call={item} />
        </Fold>
      );
    }
    case 'permission':
      return <Permission item={item} onAnswer={onAnswer} />;
  }
}
