// One held event: who asks, what it would do, and what came of it.
import { Check, SearchX, X } from 'lucide-preact';
import { Sentence } from '../editor/code.tsx';
import { Button } from '../kit/button.tsx';
import { Inspector } from '../kit/inspector.tsx';
import { Badge, KindIcon, Part, Section, type Tone } from '../kit/parts.tsx';
import { Await, Callout, Empty, Problem } from '../kit/states.tsx';
import { plural, when } from '../lib/format.ts';
import { useAction, useLoad } from '../lib/hooks.ts';
import { type Output, op } from '../lib/ops.ts';
import { picoHref } from '../lib/router.ts';
import { mesh, nameOfPath, pathOf } from '../mesh/store.ts';
import { Changes, Listed, Outcomes } from '../pico/report.tsx';

type Approval = Output<'list_approvals'>['approvals'][number];

const TONES: Record<Approval['status'], Tone> = {
  pending: 'warn',
  approved: 'good',
  rejected: 'plain',
  refused: 'bad',
  expired: 'plain',
};

export function ApprovalStatus({ status }: Pick<Approval, 'status'>) {
  return <Badge tone={TONES[status]}>{status === 'pending' ? 'waiting' : status}</Badge>;
}

function Preview({ eci, preview }: { eci: string; preview: Approval['preview'] }) {
  const { ruleOutcomes, changes, sent, timers, more, stoppedAt, error } = preview;
  return (
    <Section title="What it would do" note="From a dry run when it was held. The pico's state may have changed since.">
      {error && <Callout tone="bad">The dry run failed: {error}</Callout>}
      {stoppedAt && (
        <Callout tone="warn">
          <p>
            It calls outside with <code>{stoppedAt}</code>. What it does after that is not known.
          </p>
        </Callout>
      )}
      <Changes changes={changes} />
      <Listed title="Sends" items={sent}>
        {({ domain, name, picoId, host }) => (
          <p>
            <code>{`${domain}:${name}`}</code> to {host ?? (nameOfPath(pathOf(picoId ?? '')) || 'another pico')}
          </p>
        )}
      </Listed>
      <Listed title="Timers" items={timers}>
        {({ domain, name }) => <code>{`${domain}:${name}`}</code>}
      </Listed>
      {more > 0 && <p class="soft">And {plural(more, 'more effect')}.</p>}
      {ruleOutcomes.length > 0 && <Outcomes eci={eci} outcomes={ruleOutcomes} />}
    </Section>
  );
}

function Ending({ eci, approval }: { eci: string; approval: Approval }) {
  const { status, decidedAt, decidedBy, expiresAt, outcome, reason } = approval;
  const { eid, error } = outcome ?? {};
  const who = decidedBy?.kind === 'caller' ? `the person at ${decidedBy.label ?? 'the caller'}` : 'the owner';
  const time = when(decidedAt ?? expiresAt);
  const log = typeof eid === 'string' && <a href={picoHref(eci, ['logs'], { txn: eid })}>Open it in the log</a>;
  if (status === 'expired') return <Callout tone="plain">Nobody decided by {time}, so nothing ran.</Callout>;
  if (status === 'refused') return <Callout tone="bad">It was approved, but it did not run. {reason}</Callout>;
  if (status === 'rejected')
    return (
      <Callout tone="plain">
        Rejected by {who}, {time}. Nothing ran.
      </Callout>
    );
  return (
    <Callout tone={typeof error === 'string' ? 'bad' : 'good'}>
      <p>
        Approved by {who}, {time}. {typeof error === 'string' && `It then failed: ${error.split('\n')[0]}`} {log}
      </p>
    </Callout>
  );
}

function Details({ approval }: { approval: Approval }) {
  const { id, status, picoId, path, eci: channel, domain, name, attrs, description, grant, expiresAt } = approval;
  const eci = mesh.value?.picos.get(picoId)?.eci ?? path;
  // Its event is only the owner's word, so a dry run of it says nothing about the call that follows.
  const isBuildersQuestion = approval.preview.ruleOutcomes.some(
    ({ rid, rule }) => rid === 'picomesh.agent' && rule === 'permit',
  );
  const decide = useAction((approve: boolean) => op('decide_approval', { id, approve }));
  return (
    <div class="stack loose narrow">
      <div class="stack">
        <div class="row">
          <KindIcon kind="event" />
          <h2 class="mono message-name">{`${domain}:${name}`}</h2>
          <ApprovalStatus status={status} />
        </div>
        {description && (
          <p class="prose">
            <Sentence text={description} />
          </p>
        )}
        <p class="soft">
          From {grant ? <strong>{grant.label ?? 'a grant without a label'}</strong> : 'a caller without a token'} to{' '}
          <a href={picoHref(eci, ['logs'])}>{nameOfPath(path)}</a>, on{' '}
          <a href={picoHref(eci, ['channels', channel])}>this channel</a>.
        </p>
        {Object.keys(attrs).length > 0 && (
          <Part title="Attributes">
            <div class="evidence">
              <Inspector value={attrs} depth={2} />
            </div>
          </Part>
        )}
        <Problem error={decide.error} />
        {status === 'pending' ? (
          <div class="row">
            <Button kind="primary" icon={Check} busy={decide.busy} onClick={() => decide.run(true)}>
              Approve
            </Button>
            <Button icon={X} busy={decide.busy} onClick={() => decide.run(false)}>
              Reject
            </Button>
            <span class="faint">It expires {when(expiresAt)}.</span>
          </div>
        ) : (
          <Ending eci={eci} approval={approval} />
        )}
      </div>
      {status === 'pending' && !isBuildersQuestion && <Preview eci={eci} preview={approval.preview} />}
    </div>
  );
}

export function OpenApproval({ id }: { id: string }) {
  const loaded = useLoad(
    () => op('list_approvals', { id }),
    [id],
    (notice) => notice.type === 'approval' && notice.id === id,
  );
  return (
    <Await loaded={loaded}>
      {({ approvals: [approval] }) =>
        approval ? (
          <Details approval={approval} />
        ) : (
          <Empty icon={SearchX} title="There is no such held event">
            It ended long ago, or its pico was deleted.
          </Empty>
        )
      }
    </Await>
  );
}
