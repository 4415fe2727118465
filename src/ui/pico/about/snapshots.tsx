import { Camera, Download, Trash2, Upload } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Button } from '../../kit/button.tsx';
import { confirmFirst, FormDialog, openDialog } from '../../kit/dialog.tsx';
import { TextField } from '../../kit/field.tsx';
import { Rows, Section } from '../../kit/parts.tsx';
import { Await, Callout } from '../../kit/states.tsx';
import { download } from '../../lib/files.ts';
import { plural, when } from '../../lib/format.ts';
import { useLoad } from '../../lib/hooks.ts';
import { type Output, op } from '../../lib/ops.ts';
import { ImportPico } from '../../mesh/import.tsx';
import { toastUndoable } from '../../mesh/undo.ts';
import type { TabProps } from '../tabs.ts';

type Snapshot = Output<'list_snapshots'>['snapshots'][number];

function titleOf({ label, reason, name, rid }: Snapshot): string {
  const titles = {
    create_snapshot: name,
    delete_pico: `Before ${name} was deleted`,
    uninstall_ruleset: `Before ${rid} was uninstalled`,
    restore_snapshot: 'Before a restore',
  };
  return label ?? titles[reason];
}

function Take({ eci }: { eci: string }) {
  const [label, setLabel] = useState('');
  return (
    <FormDialog
      title="Take a snapshot"
      verb="Take it"
      onSubmit={() => op('create_snapshot', { eci, label: label.trim() || undefined })}
    >
      <TextField label="Label" aside="optional" value={label} onInput={setLabel} />
    </FormDialog>
  );
}

function Restore({ eci, snapshot, preview }: { eci: string; snapshot: Snapshot; preview: Output<'restore_snapshot'> }) {
  const restore = async () => {
    toastUndoable('Restored.', (await op('restore_snapshot', { id: snapshot.id, eci, confirm: true })).snapshot);
  };
  return (
    <FormDialog title={`Go back to ${when(snapshot.createdAt)}?`} verb="Restore" danger wide onSubmit={restore}>
      <Rows items={preview.changes} none="Nothing differs from the snapshot.">
        {(change) => change}
      </Rows>
      {preview.notes.map((note) => (
        <Callout key={note} tone="plain">
          {note}
        </Callout>
      ))}
    </FormDialog>
  );
}

export function Snapshots({ pico: { eci } }: TabProps) {
  const loaded = useLoad(
    () => op('list_snapshots', { eci }),
    [eci],
    ({ type }) => type === 'pico' || type === 'rulesets',
  );
  const restore = async (snapshot: Snapshot) => {
    const preview = await op('restore_snapshot', { id: snapshot.id });
    openDialog(<Restore eci={eci} snapshot={snapshot} preview={preview} />);
  };
  const erase = ({ id }: Snapshot) =>
    confirmFirst(
      {
        title: 'Erase this snapshot?',
        text: 'It may hold the last copy of something that was deleted.',
        verb: 'Erase',
      },
      () => op('delete_snapshot', { id }),
    );
  const take = (
    <Button icon={Camera} onClick={() => openDialog(<Take eci={eci} />)}>
      Take a snapshot
    </Button>
  );
  return (
    <Section title="Snapshots" note="Code, state and timers of this pico and those below." actions={take}>
      <Await loaded={loaded}>
        {({ snapshots }) => (
          <Rows
            items={snapshots}
            keyOf={({ id }) => id}
            none="None. One is also taken before each delete and uninstall."
          >
            {(snapshot) => (
              <div class="row">
                <div class="peer">
                  {titleOf(snapshot)}
                  <p class="faint">
                    {when(snapshot.createdAt)} · {snapshot.name}
                    {snapshot.picos > 1 && ` and ${plural(snapshot.picos - 1, 'descendant')}`}
                  </p>
                </div>
                <Button small onClick={() => restore(snapshot)}>
                  Restore…
                </Button>
                <Button
                  icon={Trash2}
                  label={`Erase the snapshot ${titleOf(snapshot)}`}
                  onClick={() => erase(snapshot)}
                />
              </div>
            )}
          </Rows>
        )}
      </Await>
    </Section>
  );
}

export function Move({ pico }: TabProps) {
  const exportPico = async () =>
    download(`${pico.name}.pico.json`, JSON.stringify((await op('export_pico', { eci: pico.eci })).archive));
  return (
    <Section title="Move" note="An archive holds this pico and those below, with their ECIs. Keep it private.">
      <div class="row">
        <Button icon={Download} onClick={exportPico}>
          Export
        </Button>
        <Button icon={Upload} onClick={() => openDialog(<ImportPico parent={pico} />)}>
          Import a child…
        </Button>
      </div>
    </Section>
  );
}
