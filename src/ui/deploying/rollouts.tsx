import { FlaskConical, Rocket } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Button } from '../kit/button.tsx';
import { confirmFirst } from '../kit/dialog.tsx';
import { Form, TextField } from '../kit/field.tsx';
import { Fold } from '../kit/fold.tsx';
import { Badge, Rows, Section, Segments, type Tone } from '../kit/parts.tsx';
import { Await, Problem } from '../kit/states.tsx';
import { plural, when } from '../lib/format.ts';
import { useAction, useDraft, useLoad } from '../lib/hooks.ts';
import { type Output, op } from '../lib/ops.ts';
import { href, navigate, picoHref } from '../lib/router.ts';
import { UnderField } from '../mesh/under-field.tsx';

type Rollout = Output<'rollout'>;

const SOURCES = [
  ['source', 'Written here'],
  ['url', 'From a URL'],
] as const;
const EMPTY = { from: 'source' as (typeof SOURCES)[number][0], source: '', url: '', under: '', canary: '1' };
const DRAFT = 'rollout';

/** Gives a function that opens the form with this source in it. */
export function useRolloutOf(source: string): () => void {
  const [form, setForm] = useDraft(DRAFT, () => EMPTY);
  return () => {
    setForm({ ...form, from: 'source', source });
    navigate(href(['deploy', 'rollouts']));
  };
}

function standingOf({ status, total, rehearsed, upgraded, failed }: Rollout): [Tone, string] {
  const of = (count: number) => `${count.toLocaleString()} of ${plural(total, 'pico')}`;
  const standings: Record<Rollout['status'], [Tone, string]> = {
    rehearsing: ['query', `Rehearsed on ${of(rehearsed)}.`],
    rehearsed: ['good', `It passed on ${plural(total, 'pico')}. Nothing was changed.`],
    refused: ['bad', `Its rehearsal failed on ${of(failed)}. Nothing was changed.`],
    running: ['query', `Installed on ${of(upgraded)}.`],
    done: ['good', total > 0 ? `Installed on ${of(upgraded)}.` : 'Every selected pico had this source already.'],
    failed: ['bad', `It stopped at a failure, after ${of(upgraded)}.`],
    cancelled: ['warn', `It was cancelled after ${of(upgraded)}.`],
  };
  return standings[status];
}

function Progress({ rollout }: { rollout: Rollout }) {
  const { id, rid, hash, status, total, rehearsed, upgraded, failures, waves, startedAt } = rollout;
  const [tone, sentence] = standingOf(rollout);
  const isOpen = status === 'rehearsing' || status === 'running';
  const cancel = () =>
    confirmFirst(
      { title: `Stop the rollout of ${rid}?`, text: 'The picos that have the new source keep it.', verb: 'Stop it' },
      () => op('cancel_rollout', { id }),
    );
  return (
    <div class="stack tight">
      <div class="row">
        <Badge tone={tone}>{status}</Badge>
        <code>{rid}</code>
        <code class="faint">{hash.slice(0, 8)}</code>
        <span class="faint push">{when(startedAt)}</span>
        {isOpen && (
          <Button kind="danger" small onClick={cancel}>
            Stop
          </Button>
        )}
      </div>
      {isOpen && (
        <meter aria-label={`Progress of ${rid}`} value={status === 'running' ? upgraded : rehearsed} max={total} />
      )}
      <p class="soft">
        {sentence} {waves.length > 1 && `Waves: ${waves.join(', ')}.`}
      </p>
      {failures.length > 0 && (
        <Fold
          open={failures.length <= 3}
          summary={
            failures.length < rollout.failed
              ? `The first ${failures.length} failures`
              : plural(failures.length, 'failure')
          }
        >
          {failures.map(({ path, eci, error }) => (
            <p key={eci}>
              <a href={picoHref(eci, ['about'])}>{path}</a>: {error}
            </p>
          ))}
        </Fold>
      )}
    </div>
  );
}

export function Rollouts() {
  const loaded = useLoad(
    () => op('list_rollouts', {}),
    [],
    ({ type }) => type === 'rulesets',
  );
  const [form, setForm] = useDraft(DRAFT, () => EMPTY);
  const [rehearsal, setRehearsal] = useState<Rollout>();
  const start = useAction(async (dryRun: boolean) => {
    const code = form.from === 'url' ? { url: form.url.trim() } : { source: form.source };
    const canary = Number(form.canary);
    if (!Number.isInteger(canary)) throw new Error('The first wave must be a whole number of picos.');
    const rollout = await op('rollout', {
      ...code,
      select: { under: form.under.trim() || undefined },
      canary,
      dryRun,
      background: true,
    });
    setRehearsal(dryRun ? rollout : undefined);
  });
  const change = (changes: Partial<typeof form>) => {
    setForm({ ...form, ...changes });
    setRehearsal(undefined);
    start.forget();
  };
  return (
    <div class="form-and-result">
      <Form label="New rollout" class="stack manifest" onSubmit={() => start.run(true)}>
        <Segments
          label="Where the source is"
          value={form.from}
          choices={SOURCES}
          onChange={(from) => change({ from })}
        />
        <TextField
          label={form.from === 'url' ? 'URL' : 'Source'}
          mono
          multiline={form.from === 'source'}
          value={form[form.from]}
          onInput={(text) => change({ [form.from]: text })}
          help="It goes to the picos that have this ruleset already."
        />
        <UnderField value={form.under} onInput={(under) => change({ under })} />
        <TextField label="First wave" aside="picos" value={form.canary} onInput={(canary) => change({ canary })} />
        <Problem error={start.error} />
        <div class="row">
          <Button submit icon={FlaskConical} busy={start.busy}>
            Rehearse
          </Button>
          <Button kind="primary" icon={Rocket} onClick={() => start.run(false)}>
            Roll out
          </Button>
        </div>
      </Form>
      <Section title="Rollouts" note="Each is rehearsed on every pico's real state, and then goes in waves.">
        <Await loaded={loaded}>
          {({ rollouts }) => (
            <Rows items={rehearsal ? [rehearsal, ...rollouts] : rollouts} keyOf={({ id }) => id} none="None yet.">
              {(rollout) => <Progress rollout={rollout} />}
            </Rows>
          )}
        </Await>
      </Section>
    </div>
  );
}
