import { Play } from 'lucide-preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { OutsideCall } from '../../../engine/records.ts';
import { Krl } from '../../editor/code.tsx';
import { Button, CopyButton, MODIFIER } from '../../kit/button.tsx';
import { FormDialog, openDialog } from '../../kit/dialog.tsx';
import { TextField } from '../../kit/field.tsx';
import { Inspector } from '../../kit/inspector.tsx';
import { Badge, Part } from '../../kit/parts.tsx';
import { Callout, Empty } from '../../kit/states.tsx';
import { duration, when } from '../../lib/format.ts';
import { picoHref } from '../../lib/router.ts';
import { PicoLink } from '../../mesh/pico-link.tsx';
import { Followed } from '../followed.tsx';
import { Changes, Fault, Lines, Listed, Named, Outcomes, Undelivered } from '../report.tsx';
import { Steps } from '../steps.tsx';
import type { Pico } from '../tabs.ts';
import { looseField, readField } from './fields.ts';
import type { Message } from './messages.ts';
import type { Mode, Run } from './run.ts';

type OnAnswer = (mode: Mode, answers: Run['answers']) => void;

function Answer({ call, run, onAnswer }: { call: OutsideCall; run: Run; onAnswer: OnAnswer }) {
  const [text, setText] = useState(call.call.startsWith('http:') ? '{"status_code": 200, "content": ""}' : '');
  const { value: result = null, warning } = readField(looseField('answer'), { text });
  const answer = () =>
    onAnswer(run.trace ? 'trace' : 'dryRun', [...(run.answers ?? []), { call: call.call, url: call.url, result }]);
  return (
    <FormDialog title={`Answer ${call.call}`} verb="Run again" onSubmit={answer}>
      <TextField
        label="What it gives"
        help="Nothing is really called."
        mono
        multiline
        value={text}
        onInput={setText}
        warning={warning}
      />
    </FormDialog>
  );
}

function Effects({ pico, run, onAnswer }: { pico: Pico; run: Run; onAnswer: OnAnswer }) {
  const { ruleOutcomes = [], directives, events, changes, sent, timers, lines, outsideCalls } = run.response ?? {};
  return (
    <>
      <Undelivered reasons={sent?.flatMap(({ error }) => error?.error ?? []) ?? []} />
      {(ruleOutcomes.length > 0 || !run.error) && <Outcomes eci={pico.eci} outcomes={ruleOutcomes} />}
      <Listed title="Directives" items={directives}>
        {({ name, options }) => <Named name={name} value={options} />}
      </Listed>
      <Listed title="Raised" items={events}>
        {({ domain, name, attrs }) => <Named name={`${domain}:${name}`} value={attrs} />}
      </Listed>
      <Changes changes={changes} />
      <Listed title="Sent" items={sent?.filter(({ error }) => !error)}>
        {({ domain, name, attrs, picoId, txnId, host, eci }) => (
          <div class="stack tight">
            <p class="soft">
              to{' '}
              {picoId ? (
                <PicoLink id={picoId} tab="logs" params={{ txn: run.mode === 'send' ? txnId : undefined }} />
              ) : (
                (host ?? eci)
              )}
            </p>
            <Named name={`${domain}:${name}`} value={attrs} />
          </div>
        )}
      </Listed>
      <Listed title="Timers" items={timers}>
        {(timer) => (
          <Named
            name={`${timer.event.domain}:${timer.event.name} ${timer.type === 'at' ? `at ${when(timer.time)}` : `on ${timer.timespec}`}`}
            value={timer.event.data.attrs}
          />
        )}
      </Listed>
      <Listed title="Outside calls" items={outsideCalls}>
        {(call) => (
          <div class="stack tight">
            <Named name={call.call} value={call.args} />
            {!call.answered && (
              <div>
                <Button small onClick={() => openDialog(<Answer call={call} run={run} onAnswer={onAnswer} />)}>
                  Answer it and go on
                </Button>
              </div>
            )}
          </div>
        )}
      </Listed>
      <Lines lines={lines} />
    </>
  );
}

/** Before anything is sent: what the annotated rules will ask of the event. */
function Preview({ message }: { message: Message }) {
  return (
    <>
      <Listed title="Rules that listen" items={message.rules}>
        {({ rule, description, select, condition }) => (
          <div class="outcome">
            <code class="outcome-rule">{rule}</code>
            {description !== message.description && <p class="soft">{description}</p>}
            <p class="evidence">
              <Krl source={condition === null ? select : `${select}\nif ${condition}`} />
            </p>
          </div>
        )}
      </Listed>
      <Empty icon={Play} title="Nothing sent yet">
        Press {MODIFIER}+Enter in the form to see{' '}
        {message.kind === 'event' ? 'which rules fire, and why the others do not' : 'the value'}.
      </Empty>
    </>
  );
}

function statusOf({ mode, error, edited }: Run) {
  if (mode === 'past') return <Badge>from the history</Badge>;
  if (mode === 'send') return error && <Badge tone="bad">failed</Badge>;
  return <Badge tone="query">dry run{edited && ' of your edits'} · nothing changed</Badge>;
}

export function Result(props: { pico: Pico; message: Message; run: Run | undefined; onAnswer: OnAnswer }) {
  const { pico, message, run, onAnswer } = props;
  const eid = run?.mode === 'send' || run?.mode === 'past' ? run.response?.eid : undefined;
  // In a narrow window the result is below the form, where it could arrive unseen.
  const head = useRef<HTMLDivElement>(null);
  const atMount = useRef(run);
  useEffect(() => {
    if (run !== atMount.current) head.current?.scrollIntoView({ block: 'nearest' });
  }, [run]);
  return (
    <section class="result stack" aria-label="Result" tabIndex={0}>
      <div ref={head} class="row" role="status">
        {run && (
          <>
            <h2>Result</h2>
            {statusOf(run)}
            <span class="faint push">
              {when(run.time)}
              {run.durationMs !== undefined && ` · ${duration(run.durationMs)}`}
            </span>
            {eid && (
              <a class="faint" href={picoHref(pico.eci, ['logs'], { txn: eid })}>
                log
              </a>
            )}
            <CopyButton
              label="Copy the result as JSON"
              text={() => JSON.stringify(run.response ?? run.error ?? run.value, null, 2)}
            />
          </>
        )}
      </div>
      {!run && <Preview message={message} />}
      <Fault eci={pico.eci} error={run?.error} edited={run?.edited} />
      {run?.mode === 'send' && run.error?.applied === true && (
        <Callout tone="warn">What the rules did before the fault was committed, and is shown below.</Callout>
      )}
      {run?.trace && <Steps eci={pico.eci} trace={run.trace} edited={run.edited} />}
      {run?.response?.tree && <Followed tree={run.response.tree} logged={run.mode === 'send'} />}
      {run?.response && <Effects pico={pico} run={run} onAnswer={onAnswer} />}
      {run?.value !== undefined && (
        <Part title={run.response ? 'Directives' : 'Value'}>
          <div class="card padded">
            <Inspector key={run.time} value={run.value} from={message.name} depth={2} />
          </div>
        </Part>
      )}
    </section>
  );
}
