import { ClipboardList } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Button, RunKeys } from '../kit/button.tsx';
import { confirmFirst } from '../kit/dialog.tsx';
import { Checkbox, Form, TextField } from '../kit/field.tsx';
import { PAGE_ROWS, Pager } from '../kit/pager.tsx';
import { Badge, Rows, Section, Segments } from '../kit/parts.tsx';
import { Callout, Empty, Problem } from '../kit/states.tsx';
import { plural } from '../lib/format.ts';
import { useAction, useDraft } from '../lib/hooks.ts';
import { type Output, op } from '../lib/ops.ts';
import { picoHref } from '../lib/router.ts';

type Plan = Output<'plan'>;

const SOURCES = [
  ['text', 'Written here'],
  ['file', "A file on the engine's machine"],
] as const;
const TONES = { create: 'good', update: 'warn', delete: 'bad' } as const;
const EXAMPLE = 'picos:\n  Acme:\n    rulesets: [https://example.com/company.krl]\n    children:\n      North: {}';

function Changes({ plan: { changes, prunable, warnings } }: { plan: Plan }) {
  const [offset, setOffset] = useState(0);
  return (
    <>
      {warnings.map((warning) => (
        <Callout key={warning} tone="warn">
          {warning}
        </Callout>
      ))}
      <Rows items={changes.slice(offset, offset + PAGE_ROWS)} none="The mesh is as the manifest says.">
        {({ action, kind, path, name, detail, eci }) => (
          <div class="row">
            <Badge tone={TONES[action]}>{action}</Badge>
            <span class="faint">{kind}</span>
            {eci && action !== 'delete' ? (
              <a href={picoHref(eci, kind === 'channel' ? ['channels', eci] : undefined)}>{path}</a>
            ) : (
              <span>{path}</span>
            )}
            {name && <code>{name}</code>}
            <span class="faint push">{detail}</span>
          </div>
        )}
      </Rows>
      <Pager offset={offset} total={changes.length} onTurn={setOffset} />
      {prunable.length > 0 && <p class="faint">Pruning would also make {plural(prunable.length, 'deletion')}.</p>}
    </>
  );
}

export function Manifest() {
  const [form, setForm] = useDraft('manifest', () => ({
    from: 'text' as (typeof SOURCES)[number][0],
    text: '',
    file: '',
    prune: false,
  }));
  const [shown, setShown] = useState<{ plan: Plan; state: 'planned' | 'changed' | 'applied' }>();
  const request = {
    prune: form.prune,
    ...(form.from === 'text' ? { manifest: form.text } : { file: form.file.trim() }),
  };

  const plan = useAction(async () => setShown({ plan: await op('plan', request), state: 'planned' }));
  const change = (changes: Partial<typeof form>) => {
    setForm({ ...form, ...changes });
    setShown(undefined);
    plan.forget();
  };
  const apply = async () => {
    // The person agreed to the plan on the screen, and the mesh or the file may have changed since.
    const now = await op('plan', request);
    if (JSON.stringify(now.changes) !== JSON.stringify(shown?.plan.changes))
      return setShown({ plan: now, state: 'changed' });
    setShown({ plan: await op('apply', request), state: 'applied' });
  };
  const count = shown?.plan.changes.length ?? 0;
  const deletions = shown?.plan.changes.filter(({ action }) => action === 'delete').length ?? 0;
  const question = {
    title: `Make ${plural(deletions, 'deletion')}?`,
    text: 'A snapshot is taken of each pico and ruleset first. A deleted channel does not come back.',
    verb: 'Apply',
  };
  const applyButton = count > 0 && shown?.state !== 'applied' && (
    <Button kind="primary" onClick={() => (deletions > 0 ? confirmFirst(question, apply) : apply())}>
      Apply
    </Button>
  );
  return (
    <div class="form-and-result">
      <Form label="Manifest" class="stack manifest" onSubmit={plan.run}>
        <Segments
          label="Where the manifest is"
          value={form.from}
          choices={SOURCES}
          onChange={(from) => change({ from })}
        />
        {form.from === 'text' ? (
          <TextField
            label="YAML"
            mono
            multiline
            placeholder={EXAMPLE}
            value={form.text}
            onInput={(text) => change({ text })}
          />
        ) : (
          <TextField
            label="File"
            mono
            placeholder="/srv/cold-chain/mesh.yaml"
            value={form.file}
            onInput={(file) => change({ file })}
          />
        )}
        <Checkbox checked={form.prune} onChange={(prune) => change({ prune })}>
          Prune: delete what this manifest made and no longer names
        </Checkbox>
        <Problem error={plan.error} />
        <div class="row">
          <Button submit kind={shown ? undefined : 'primary'} icon={ClipboardList} busy={plan.busy}>
            Plan <RunKeys />
          </Button>
          {form.text === '' && (
            <Button
              kind="quiet"
              onClick={async () => change({ from: 'text', text: (await op('export_manifest', {})).manifest })}
            >
              Start from the mesh as it is
            </Button>
          )}
        </div>
      </Form>
      {shown ? (
        <Section
          title={`${plural(count, 'change')} ${shown.state === 'applied' ? 'made' : 'to make'}`}
          actions={applyButton}
        >
          {shown.state === 'changed' && (
            <Callout tone="warn">Nothing was applied, because the plan has changed. This is the new one.</Callout>
          )}
          <Changes key={shown} plan={shown.plan} />
        </Section>
      ) : (
        <Empty icon={ClipboardList} title="See the changes before they are made">
          A manifest names picos with their rulesets, channels and relationships. Applying it never touches state.{' '}
          <a href="docs/deploy">The manual</a> has its format.
        </Empty>
      )}
    </div>
  );
}
