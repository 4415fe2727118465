import { useRef } from 'preact/hooks';
import { Button } from '../../kit/button.tsx';
import { Checkbox, Form, TextField } from '../../kit/field.tsx';
import { Fold } from '../../kit/fold.tsx';
import { Await, Callout, Problem } from '../../kit/states.tsx';
import { toast } from '../../kit/toast.tsx';
import { plural } from '../../lib/format.ts';
import { useAction, useDraft, useLoad, useSettled } from '../../lib/hooks.ts';
import { op } from '../../lib/ops.ts';
import { navigate, picoHref } from '../../lib/router.ts';
import { noticesOf, type Pico } from '../tabs.ts';
import { Grants } from './grants.tsx';
import type { ListedChannel } from './list.ts';
import { PolicyFields, PolicySummary } from './policy-fields.tsx';
import { type PolicyText, policyText, readPolicies, withCall } from './policy-text.ts';
import { type Preview, type Tool, Tools } from './tools.tsx';

interface Draft {
  tags: string;
  text: PolicyText;
  openToMcp: boolean;
}

function draftOf(channel: ListedChannel | undefined): Draft {
  if (!channel) return { tags: '', text: { events: '', queries: '' }, openToMcp: true };
  return { tags: channel.tags.join(', '), text: policyText(channel), openToMcp: channel.mcpUrl !== null };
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
  const saved = draftOf(channel);
  const [edited, setDraft] = useDraft<Draft | undefined>(`policy ${channel?.id ?? pico.id}`, () => undefined);
  const draft = edited ?? saved;
  const { policies } = readPolicies(draft.text);
  const toggled = { allow: draft.openToMcp ? [{ surface: 'channel' as const }] : [], deny: [] };
  const mcpPolicy = draft.openToMcp === saved.openToMcp ? channel?.mcpPolicy : toggled;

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
    const request = { tags: draft.tags.split(',').flatMap((tag) => tag.trim() || []), ...policies, mcpPolicy };
    const { eci } = await (channel
      ? op('update_channel', { eci: channel.id, ...request })
      : op('create_channel', { eci: pico.eci, ...request }));
    await onSaved();
    setDraft(undefined);
    toast(channel ? 'Saved. Connected agents see the change at once.' : 'Channel created.');
    navigate(picoHref(pico.eci, ['channels', eci]));
  });
  const toggle = ({ kind, call }: Tool, offered: boolean) =>
    setDraft({ ...draft, text: withCall(draft.text, kind === 'event' ? 'events' : 'queries', call, offered) });
  const changed = JSON.stringify(draft) !== JSON.stringify(saved);

  return (
    <div class="columns">
      <div class="stack loose">
        <Form label="Policy" onSubmit={save.run}>
          <TextField
            label="Tags"
            aside="separated by commas"
            value={draft.tags}
            onInput={(tags) => setDraft({ ...draft, tags })}
          />
          <PolicyFields text={draft.text} onChange={(text) => setDraft({ ...draft, text })} />
          <Checkbox checked={draft.openToMcp} onChange={(openToMcp) => setDraft({ ...draft, openToMcp })}>
            Open to agents over MCP
          </Checkbox>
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
              <Button kind="quiet" onClick={() => setDraft(undefined)}>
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
                {preview.exposed
                  ? `An agent ${changed || !channel ? 'would get' : 'gets'} ${plural(preview.tools.length, 'tool')}`
                  : 'Closed to agents'}
              </h3>
              <Tools preview={preview} onToggle={policies && preview.exposed ? toggle : undefined} />
            </>
          )}
        </Await>
      </section>
    </div>
  );
}
