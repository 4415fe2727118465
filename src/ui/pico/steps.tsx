import type { TraceStep } from '../../engine/records.ts';
import { Inspector } from '../kit/inspector.tsx';
import { KindIcon, Part } from '../kit/parts.tsx';
import { Callout } from '../kit/states.tsx';
import type { Output } from '../lib/ops.ts';
import { sourceHref } from './tabs.ts';

export const MAX_STEPS = 1000;

export type Trace = Pick<Output<'trace_event'>, 'steps' | 'total' | 'notes'>;

function Step({ eci, step, edited }: { eci: string; step: TraceStep; edited?: string }) {
  if (step.kind === 'event') {
    return (
      <li class="step event">
        <KindIcon kind="event" />
        <code>{`${step.domain}:${step.name}`}</code>
      </li>
    );
  }
  return (
    <li class={`step ${step.kind}`}>
      <div class="grow">
        {step.kind === 'rule' ? (
          <code>
            <span class="tok-keyword">rule</span> <strong>{step.rule}</strong>
          </code>
        ) : (
          <Inspector name={step.name} value={step.value} depth={0} />
        )}
      </div>
      <a class="faint" title={step.rid} href={sourceHref(eci, step.rid, step.line, step.rid === edited)}>
        line {step.line}
      </a>
    </li>
  );
}

/** A traced event, step by step. `edited` is the rid whose edits ran in place of its installed source. */
export function Steps({ eci, trace: { steps, total, notes }, edited }: { eci: string; trace: Trace; edited?: string }) {
  return (
    <Part title="Steps">
      {notes.map((note) => (
        <Callout key={note} tone="warn">
          {note}
        </Callout>
      ))}
      <ol class="card steps">
        {steps.map((step, index) => (
          <Step key={index} eci={eci} step={step} edited={edited} />
        ))}
      </ol>
      {total > steps.length && (
        <p class="faint">
          The first {steps.length.toLocaleString()} of {total.toLocaleString()} steps.
        </p>
      )}
    </Part>
  );
}
