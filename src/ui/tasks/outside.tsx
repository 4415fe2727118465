// Outside work that is not done yet, or was given up: webhooks, sends to other engines, MQTT messages.
import { RotateCw, Trash2 } from 'lucide-preact';
import { Button } from '../kit/button.tsx';
import { confirmFirst } from '../kit/dialog.tsx';
import { usePages } from '../kit/pager.tsx';
import { Badge, Rows, Section, Segments, type Tone } from '../kit/parts.tsx';
import { Await } from '../kit/states.tsx';
import { plural, when } from '../lib/format.ts';
import { type Output, op } from '../lib/ops.ts';
import { href, param, picoHref, setParams } from '../lib/router.ts';
import { nameOfPath } from '../mesh/store.ts';

type Task = Output<'list_tasks'>['tasks'][number];

const STATES: Record<Task['state'], [Tone, string]> = {
  waiting: ['plain', 'waiting'],
  running: ['query', 'running'],
  retrying: ['warn', 'retrying'],
  failed: ['bad', 'given up'],
};
const FILTERS = [
  ['', 'All'],
  ['retrying', 'Retrying'],
  ['failed', 'Given up'],
] as const;

function Row({ task }: { task: Task }) {
  const { id, eci, path, txnId, kind, title, state, createdAt, attempts, nextAttemptAt, error } = task;
  const [tone, word] = STATES[state];
  const facts = [
    `since ${when(createdAt)}`,
    attempts > 0 && plural(attempts, 'attempt'),
    state === 'retrying' && nextAttemptAt !== undefined && `the next at ${when(nextAttemptAt)}`,
  ];
  const drop = () =>
    confirmFirst(
      { title: `Drop ${title}?`, text: 'It is never tried again, and no event answers it.', verb: 'Drop it' },
      () => op('drop_task', { id }),
    );
  return (
    <div class="row">
      <div class="peer">
        <div class="row">
          <Badge tone={tone}>{word}</Badge>
          <code class="clip grow" title={title}>
            {title}
          </code>
        </div>
        <p class="faint">
          {eci ? <a href={picoHref(eci, ['logs'], { txn: txnId })}>{nameOfPath(path)}</a> : 'A deleted pico'} ·{' '}
          {facts.filter(Boolean).join(' · ')}
        </p>
        {error && <p class="field-problem">{error.error}</p>}
      </div>
      {(state === 'retrying' || state === 'failed') && (
        <Button small icon={RotateCw} onClick={() => op('retry_task', { id })}>
          Try now
        </Button>
      )}
      {/* Its agent would wait for ever if the step were dropped, so there the whole task is stopped. */}
      {kind.startsWith('agent:') ? (
        <Button kind="quiet" small href={href(['tasks', 'agents'])}>
          Agents
        </Button>
      ) : (
        <Button icon={Trash2} label={`Drop ${title}`} onClick={drop} />
      )}
    </div>
  );
}

export function OutsideTasks() {
  const [filter] = FILTERS.find(([each]) => each === param('state')) ?? FILTERS[0];
  const { loaded, pager } = usePages((page) => op('list_tasks', { ...page, state: filter || undefined }), [filter]);
  return (
    <Section
      title="Outside calls"
      note="Webhooks, sends to other engines, MQTT messages and calls of models. One that succeeds leaves the list."
      actions={<Segments label="Show" value={filter} choices={FILTERS} onChange={(state) => setParams({ state })} />}
    >
      <Await loaded={loaded}>
        {({ tasks }) => (
          <Rows items={tasks} keyOf={({ id }) => id} none={filter ? 'None stands so.' : 'Nothing waits to go out.'}>
            {(task) => <Row task={task} />}
          </Rows>
        )}
      </Await>
      {pager}
    </Section>
  );
}
