// One task of an agent: what was said, shown as the chat panel shows it, and what the owner can do about it.
import { useRef } from 'preact/hooks';
import type { ChatContent } from '../../agents/chat/items.ts';
import type { Message } from '../../agents/transcript.ts';
import { Item } from '../chat/item.tsx';
import { useRuleNames } from '../chat/links.tsx';
import { Button, RunKeys } from '../kit/button.tsx';
import { confirmFirst } from '../kit/dialog.tsx';
import { Form, TextField } from '../kit/field.tsx';
import { Await, Callout, Problem } from '../kit/states.tsx';
import { plural } from '../lib/format.ts';
import { useAction, useDraft, useLoad } from '../lib/hooks.ts';
import { type Output, op } from '../lib/ops.ts';
import { href, picoHref } from '../lib/router.ts';
import { nameOfPath } from '../mesh/store.ts';
import { type ListedTask, TaskStatus } from './status.tsx';

type Standing = Output<'get_task'>;

const isOpen = ({ status }: Standing) => status === 'running' || status === 'waiting';

/** Each call is shown together with its result. `open`: a call without a result may still get one. */
function contentsOf(messages: Message[], open: boolean): ChatContent[] {
  const contents: ChatContent[] = [];
  const calls = new Map<string, Extract<ChatContent, { kind: 'tool' }>>();
  for (const message of messages) {
    if (message.role === 'user') contents.push({ kind: 'user', text: message.text });
    else if (message.role === 'tool') {
      const status = message.isError ? 'failed' : 'completed';
      Object.assign(calls.get(message.callId) ?? {}, { status, output: message.text });
    } else {
      for (const { text } of message.thoughts) if (text) contents.push({ kind: 'thought', text });
      if (message.text) contents.push({ kind: 'text', text: message.text });
      for (const { id, name, args, malformed } of message.calls) {
        const input = malformed ?? JSON.stringify(args, null, 2);
        const call = { kind: 'tool' as const, title: name, input, diffs: [] };
        calls.set(id, { ...call, status: open ? 'in_progress' : 'pending' });
        contents.push(calls.get(id)!);
      }
    }
  }
  return contents;
}

/** A transcript only grows, so each load asks for what has been added. */
function useTask(id: string) {
  const messages = useRef<Message[]>([]);
  return useLoad(async () => {
    for (;;) {
      const task = await op('get_task', { id, transcript: true, offset: messages.current.length });
      messages.current = [...messages.current, ...(task.transcript ?? [])];
      if (task.next === undefined) return { ...task, transcript: messages.current };
    }
  }, [id]);
}

function FollowUp({ id }: { id: string }) {
  const [text, setText] = useDraft(`task ${id}`, () => '');
  const say = useAction(async () => {
    if (text.trim() === '') return;
    await op('continue_task', { id, text, wait: false });
    setText('');
  });
  return (
    <Form label="Follow-up" class="stack tight" onSubmit={say.run} onInput={say.forget}>
      <TextField label="Say more" multiline value={text} onInput={setText} />
      <Problem error={say.error} />
      <div>
        <Button submit busy={say.busy} disabled={text.trim() === ''}>
          Send <RunKeys />
        </Button>
      </div>
    </Form>
  );
}

function Heading({ task, listed }: { task: Standing; listed: ListedTask | undefined }) {
  const { id, status, steps, usage } = task;
  const facts = [
    listed?.builder && 'with the developer tools',
    listed?.model && `model ${listed.model}`,
    plural(steps, 'step'),
    plural(usage.inputTokens + usage.outputTokens, 'token'),
    usage.cost > 0 && `cost ${usage.cost.toLocaleString(undefined, { maximumSignificantDigits: 2 })}`,
  ];
  const stop = () =>
    confirmFirst({ title: 'Stop this task?', text: 'What its tools have done stays done.', verb: 'Stop it' }, () =>
      op('cancel_task', { id }),
    );
  return (
    <div class="row">
      <TaskStatus status={status} />
      {listed && <a href={picoHref(listed.eci, ['logs'])}>{nameOfPath(listed.path)}</a>}
      <span class="faint grow">{facts.filter(Boolean).join(' · ')}</span>
      {isOpen(task) && (
        <Button kind="danger" small onClick={stop}>
          Stop
        </Button>
      )}
    </div>
  );
}

export function Task({ id, listed }: { id: string; listed: ListedTask | undefined }) {
  useRuleNames();
  return (
    <Await loaded={useTask(id)}>
      {(task) => (
        <div class="stack narrow">
          <Heading task={task} listed={listed} />
          <div class="card chat-body stack" role="group" aria-label="Transcript">
            {contentsOf(task.transcript, isOpen(task)).map((content, index) => (
              <Item key={index} item={{ ...content, id: index, revision: 0 }} onAnswer={undefined} />
            ))}
          </div>
          {task.approval && (
            <Callout tone="warn">
              <p>
                It waits for your approval to call <code>{task.approval.tool}</code>.{' '}
                <a href={href(['inbox', task.approval.id])}>Decide in the inbox</a>.
              </p>
            </Callout>
          )}
          {task.error && <Problem error={{ error: task.error, code: task.code ?? '' }} />}
          <FollowUp id={id} />
        </div>
      )}
    </Await>
  );
}
