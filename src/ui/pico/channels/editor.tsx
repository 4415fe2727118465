import { useRef } from 'preact/hooks';
import { Button } from '../../kit/button.tsx';
import { Checkbox, Form, TextField } from '../../kit/field.tsx';
import { Fold } from '../../kit/fold.tsx';
import { Await, Callout, Problem } from '../../kit/states.tsx';
import { toast } from '../../kit/toast.tsx';
import { useEdits } from '../../lib/edits.ts';
import { plural } from '../../lib/format.ts';
import { useAction, useLoad, useOnce, useSettled } from '../../lib/hooks.ts';
import { op } from '../../lib/ops.ts';
import { navigate, picoHref } from '../../lib/router.ts';
import { noticesOf, type Pico } from '../tabs.ts';
import { Grants } from './grants.tsx';
import type { ListedChannel } from './list.ts';
import { PolicyFields, PolicySummary } from './policy-fields.tsx';
import { policyText, readPolicies, withCall } from './policy-text.ts';
import { type Preview, type Tool, Tools } from './tools.tsx';

function fieldsOf(channel: ListedChannel | undefined) {
  const { tags = [], mcpUrl, onMesh = false, requireToken = false, strict = false } = channel ?? {};
  const text = channel ? policyText(channel) : { events: '', queries: '' };
  return { tags: tags.join(', '), ...text, openToMcp: mcpUrl !== null, onMesh, requireToken, strict };
}

const SWITCHES = [
  ['requireToken', 'Require a token: the ECI alone opens nothing'],
  ['strict', 'Strict: refuse attributes that do not fit the schema'],
  ['openToMcp', 'Open to agents at its own MCP address'],
  ['onMesh', 'Open to agents of a subtree that holds this pico'],
] as const;

const tagsIn = (text: string) => text.split(',').flatMap((tag) => tag.trim() || []);

function TagsField({ value, onInput }: { value: string; onInput: (text: string) => void }) {
  const tags = tagsIn(useSettled(value));
  const { data, error } = useOnce(() => op('stored_tags', { tags }), [tags.join()]);
  const differs = data && data.tags.join() !== tags.join();
  return (
    <TextField
      label="Tags"
      aside="separated by commas"
      value={value}
      onInput={onInput}
      problem={error?.error}
      warning={differs ? `Stored as “${data.tags.join(', ')}”: a tag has only a to z, digits, _ and -.` : undefined}
    />
  );
}

/** Edits a channel, or without one makes a new channel, and shows what the draft would give an agent. */
export function ChannelEditor({
  pico,
  channel,
  onSaved,
}: {
  pico: Pico;
  channel?: ListedChannel;
  onSaved: () => Promise<void>;
}) {
  const form = useEdits(`policy ${channel?.id ?? pico.id}`, fieldsOf(channel), ['events', 'queries']);
  const { draft, edits, changed } = form;
  const { policies } = readPolicies(draft);
  const surfaces = [...(draft.openToMcp ? (['channel'] as const) : []), ...(draft.onMesh ? (['mesh'] as const) : [])];
  const toggled =
    'openToMcp' in edits || 'onMesh' in edits
      ? { allow: surfaces.map((surface) => ({ surface })), deny: [] }
      : undefined;
  const mcpPolicy = toggled ?? channel?.mcpPolicy;
  const exposed = surfaces.length > 0;

  // While a line is unreadable, the preview of the last readable policy stays up.
  const readable = useRef(policies);
  readable.current = policies ?? readable.current;
  const asked = { eci: pico.eci, ...readable.current, mcpPolicy };
  const loaded = useLoad(
    () => op('preview_channel', asked),
    [useSettled(JSON.stringify(asked), 80)],
    noticesOf(pico, 'rulesets'),
  );
  const shown = useRef<Preview | undefined>(undefined);
  shown.current = loaded.data ?? shown.current;

  const save = useAction(async () => {
    if (!policies) return;
    const request = {
      tags: tagsIn(draft.tags),
      ...policies,
      mcpPolicy,
      requireToken: edits.requireToken,
      strict: edits.strict,
    };
    // What was not edited is not sent, so that it cannot undo a change from elsewhere.
    const ifEdited = <Value,>(name: keyof typeof edits, value: Value) => (name in edits ? value : undefined);
    const { eci } = await (channel
      ? op('update_channel', {
          ...request,
          eci: channel.id,
          tags: ifEdited('tags', request.tags),
          eventPolicy: ifEdited('events', request.eventPolicy),
          queryPolicy: ifEdited('queries', request.queryPolicy),
          mcpPolicy: toggled,
        })
      : op('create_channel', { eci: pico.eci, ...request }));
    await onSaved();
    form.discard();
    toast(channel ? 'Saved. Connected agents see the change at once.' : 'Channel created.');
    navigate(picoHref(pico.eci, ['channels', eci]));
  });
  const edit = (changes: typeof edits) => {
    form.edit(changes);
    save.forget();
  };
  const toggle = ({ kind, call }: Tool, offered: boolean) =>
    edit(withCall(draft, kind === 'event' ? 'events' : 'queries', call, offered));

  return (
    <div class="columns">
      <div class="stack loose">
        <Form label="Policy" onSubmit={save.run}>
          <TagsField value={draft.tags} onInput={(tags) => edit({ tags })} />
          <PolicyFields text={draft} onChange={edit} />
          <div class="stack tight">
            {SWITCHES.map(([name, text]) => (
              <Checkbox key={name} checked={draft[name]} onChange={(on) => edit({ [name]: on })}>
                {text}
              </Checkbox>
            ))}
          </div>
          {shown.current?.excess && <Callout tone="bad">{shown.current.excess.sentence}</Callout>}
          {shown.current?.findings.map(({ sentence }) => (
            <Callout key={sentence} tone="warn">
              {sentence}
            </Callout>
          ))}
          {pico.ceiling && (
            <Fold open={Boolean(shown.current?.excess)} summary="This pico's ceiling">
              <PolicySummary policies={pico.ceiling} />
            </Fold>
          )}
          <Problem error={save.error?.error === shown.current?.excess?.sentence ? loaded.error : save.error} />
          <div class="row">
            <Button submit kind="primary" busy={save.busy} disabled={channel && !changed}>
              {channel ? 'Save' : 'Create the channel'}
            </Button>
            {channel && changed && (
              <Button kind="quiet" onClick={form.discard}>
                Discard changes
              </Button>
            )}
          </div>
        </Form>
        {channel && <Grants channel={channel.id} />}
      </div>
      <section class="stack tight" aria-label="Tools">
        <Await loaded={{ ...loaded, data: shown.current }}>
          {(preview) => (
            <>
              <h3 aria-live="polite">
                {exposed
                  ? `An agent ${changed || !channel ? 'would get' : 'gets'} ${plural(preview.tools.length, 'tool')}`
                  : 'Closed to agents'}
              </h3>
              <Tools preview={preview} onToggle={policies && exposed ? toggle : undefined} />
            </>
          )}
        </Await>
      </section>
    </div>
  );
}
