import { AlarmClock, Repeat } from 'lucide-preact';
import { Button, CopyButton } from '../../kit/button.tsx';
import { Form } from '../../kit/field.tsx';
import { Fold } from '../../kit/fold.tsx';
import { Inspector } from '../../kit/inspector.tsx';
import { usePages } from '../../kit/pager.tsx';
import { Rows, Section } from '../../kit/parts.tsx';
import { Await, Problem } from '../../kit/states.tsx';
import { toast } from '../../kit/toast.tsx';
import { useEdits } from '../../lib/edits.ts';
import { plural, when } from '../../lib/format.ts';
import { useAction } from '../../lib/hooks.ts';
import { op } from '../../lib/ops.ts';
import { NameAndColor } from '../../mesh/dialogs.tsx';
import { colorOf } from '../../mesh/pico-link.tsx';
import { PolicySummary } from '../channels/policy-fields.tsx';
import { noticesOf, type TabProps } from '../tabs.ts';
import { Schema } from './schema.tsx';
import { Move, Snapshots } from './snapshots.tsx';
import { State } from './state.tsx';

function Identity({ pico }: TabProps) {
  const saved = { name: pico.name, backgroundColor: colorOf(pico) };
  const { draft: box, edits, changed, edit, discard } = useEdits(`identity ${pico.id}`, saved);
  const save = useAction(async () => {
    if (box.name.trim() === '') return;
    await op('update_pico', { eci: pico.eci, ...edits, name: edits.name?.trim() });
    discard();
    toast('Saved.');
  });
  const { children, channels, relationships } = pico.counts;
  const copyable = (label: string, text: string) => (
    <>
      <dt>{label}</dt>
      <dd class="row">
        <code>{text}</code>
        <CopyButton label={`Copy the ${label}`} text={() => text} />
      </dd>
    </>
  );
  return (
    <Form label="Name and colour" onSubmit={save.run} onInput={save.forget}>
      <NameAndColor value={box} onChange={edit} tried />
      <Problem error={save.error} />
      {changed && (
        <div>
          <Button submit kind="primary" busy={save.busy}>
            Save
          </Button>
        </div>
      )}
      <dl class="facts">
        {copyable('Pico id', pico.id)}
        {copyable('UI channel', pico.eci)}
        <dt>Has</dt>
        <dd>
          {[
            plural(children, 'child', 'children'),
            plural(channels, 'channel'),
            plural(relationships, 'relationship'),
          ].join(', ')}
        </dd>
      </dl>
    </Form>
  );
}

function Timers({ pico }: TabProps) {
  const { loaded, pager } = usePages(
    (page) => op('list_timers', { eci: pico.eci, ...page }),
    [pico.eci],
    noticesOf(pico, 'log'),
  );
  return (
    <Section title="Timers" note="Scheduled events, soonest first.">
      <Await loaded={loaded}>
        {({ timers }) => (
          <>
            <Rows items={timers} keyOf={({ record }) => record.id} none="Nothing is scheduled.">
              {({ rid, dueAt, record }) => (
                <Fold
                  summary={
                    <>
                      {record.type === 'at' ? <AlarmClock /> : <Repeat />}
                      <code class="grow">{`${record.event.domain}:${record.event.name}`}</code>
                      {record.type === 'repeat' && <code class="faint">{record.timespec}</code>}
                      <span class="soft">due {when(dueAt)}</span>
                    </>
                  }
                >
                  <p class="faint">
                    Set by {rid}, with the id <code>{record.id}</code>.
                  </p>
                  <Inspector name="attributes" value={record.event.data.attrs} />
                </Fold>
              )}
            </Rows>
            {pager}
          </>
        )}
      </Await>
    </Section>
  );
}

export function AboutTab({ pico }: TabProps) {
  return (
    <div class="page">
      <div class="columns">
        <div class="stack loose">
          <Identity pico={pico} />
          <State pico={pico} />
          <Timers pico={pico} />
          <Snapshots pico={pico} />
        </div>
        <div class="stack loose">
          <Schema pico={pico} />
          <Section
            title="Ceiling"
            note="The most that its channels, and its descendants', may allow. It is set at creation."
          >
            {pico.ceiling ? (
              <PolicySummary policies={pico.ceiling} />
            ) : (
              <p class="card padded faint">Nothing limits this pico.</p>
            )}
          </Section>
          <Move pico={pico} />
        </div>
      </div>
    </div>
  );
}
