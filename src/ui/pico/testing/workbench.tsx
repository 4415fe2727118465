import { Bookmark, FlaskConical, Footprints, Play } from 'lucide-preact';
import { useEffect, useState } from 'preact/hooks';
import type { JsonMap } from '../../../json.ts';
import { context } from '../../account/session.ts';
import { Krl, Sentence } from '../../editor/code.tsx';
import { Button, CopyButton, RunKeys } from '../../kit/button.tsx';
import { openDialog } from '../../kit/dialog.tsx';
import { Checkbox, Form, TextField } from '../../kit/field.tsx';
import { Badge, KindIcon } from '../../kit/parts.tsx';
import { Callout } from '../../kit/states.tsx';
import { useAction, useDraft } from '../../lib/hooks.ts';
import { type Params, route, setParams } from '../../lib/router.ts';
import type { Pico } from '../tabs.ts';
import { ChannelChoice, useChannelChoice } from './channel-choice.tsx';
import { useEditChoice } from './edit-choice.tsx';
import { fill, readForm, type Values, withExtras } from './fields.ts';
import type { Memory } from './memory.ts';
import { fieldsFor, labelOf, type Message, paramsOf, requestOf, waitsForSeveral } from './messages.ts';
import { asCurl, asExample, dropSecrets, type HistoryEntry, type SavedRequest } from './requests.ts';
import { Result } from './result.tsx';
import { type Mode, type Run, replay, run } from './run.ts';
import { SaveRequest } from './save-request.tsx';
import { SchemaFields } from './schema-fields.tsx';

interface Props {
  pico: Pico;
  memory: Memory;
  message: Message;
  stored: SavedRequest | HistoryEntry | undefined;
  params: Params;
}

interface Draft {
  values: Values;
  /** The preset that filled the form, until it is edited. */
  example?: string;
  /** The rule of that preset, or of the link that led here. Only what this rule requires is then required. */
  rule?: string;
  /** For "Any event". */
  domain: string;
  name: string;
}

function Heading({ message, anyEvent }: { message: Message; anyEvent: boolean }) {
  const { kind, description, returns, deprecated, rules } = message;
  return (
    <div class="stack tight">
      <div class="row">
        <KindIcon kind={kind} />
        <h2 class={anyEvent ? undefined : 'mono message-name'}>{anyEvent ? 'Any event' : labelOf(message)}</h2>
        {returns && <span class="faint">→ {returns}</span>}
        {rules.some((rule) => rule.destructive) && <Badge tone="bad">destructive</Badge>}
      </div>
      {description && (
        <p class="prose">
          <Sentence text={description} />
        </p>
      )}
      {rules.filter(waitsForSeveral).map(({ rule, select }) => (
        <Callout key={rule} tone="plain">
          <p>
            The rule <code>{rule}</code> waits for several events. Send them one at a time.
          </p>
          <Krl source={select} />
        </Callout>
      ))}
      {deprecated && <Callout tone="warn">Deprecated: {deprecated}</Callout>}
    </div>
  );
}

function Bench({ pico, memory, message, stored, params, draftKey }: Props & { draftKey: string }) {
  const anyEvent = message.name === '';
  const filled = (payload: JsonMap, example?: string, rule?: string): Draft => ({
    values: fill(message.fields, { ...message.constants, ...payload }),
    example,
    rule,
    domain: message.domain ?? '',
    name: message.name,
  });
  const presetsNamed = message.presets.filter(({ name }) => name === params.example);
  const asked = presetsNamed.find(({ rule }) => rule === params.rule) ?? presetsNamed[0];
  const [draft, setDraft] = useDraft(draftKey, () => filled(dropSecrets(stored?.payload ?? {}, message.secrets)));
  const [last, setLast] = useDraft<Run | undefined>(`${draftKey} result`, () =>
    stored && 'ok' in stored ? replay(stored) : undefined,
  );
  const [tried, setTried] = useState<Mode>();
  useEffect(() => asked && setDraft(filled(asked.payload, asked.name, asked.rule)), [route.value.visit]);

  const choice = useChannelChoice(pico, memory);
  const [follow, setFollow] = useDraft('follow', () => false);
  const edits = useEditChoice(pico, message.rid);
  const specs = withExtras(fieldsFor(message, draft.rule ?? params.rule), draft.values);
  const { payload, readings, verdict } = readForm(specs, draft.values);
  const unnamed = anyEvent && (draft.domain.trim() === '' || draft.name.trim() === '');
  const target = anyEvent ? { ...message, domain: draft.domain.trim(), name: draft.name.trim() } : message;
  const request = requestOf(target, payload, draft.example);

  /** False, with the problems shown, unless the form can be used. */
  const ready = (mode: Mode = 'send', leniently = true) => {
    const ok = !unnamed && (verdict === 'ok' || (leniently && verdict === 'missing'));
    setTried(ok ? undefined : mode);
    return ok;
  };
  const send = useAction(async (mode: Mode, options: { leniently?: boolean; answers?: Run['answers'] } = {}) => {
    if (!ready(mode, options.leniently ?? false)) return;
    const finished = await run(request, { eci: choice.eci, mode, follow, edit: edits.edit, answers: options.answers });
    setLast(finished);
    if (mode === 'send') memory.record(request, finished);
  });
  const change = (changes: Partial<Draft>) => {
    setDraft({ ...draft, ...changes, example: undefined });
    if (params.example) setParams({ example: undefined });
  };
  const nameField = (key: 'domain' | 'name', label: string) => (
    <TextField
      label={label}
      mono
      required
      value={draft[key]}
      onInput={(text) => change({ [key]: text })}
      problem={tried && draft[key].trim() === '' ? 'This is required.' : undefined}
    />
  );
  const curl = () =>
    asCurl(request, { ...choice, base: new URL('.', location.href).href.slice(0, -1), home: context.value?.home });
  const save = () => {
    const name = stored && 'name' in stored ? stored.name : (draft.example ?? '');
    if (ready()) openDialog(<SaveRequest memory={memory} request={request} name={name} />);
  };

  return (
    <>
      <Form class="request stack" label="Request" onSubmit={() => send.run('send')}>
        <Heading message={message} anyEvent={anyEvent} />
        {message.presets.length > 0 && (
          <div class="row presets" role="group" aria-label="Presets">
            {message.presets.map(({ name, payload, rule }, index) => (
              <button
                key={index}
                type="button"
                aria-pressed={name === draft.example}
                onClick={() => setDraft(filled(payload, name, rule))}
              >
                {name}
              </button>
            ))}
          </div>
        )}
        {anyEvent && [nameField('domain', 'Domain'), nameField('name', 'Name')]}
        <SchemaFields
          specs={specs}
          values={draft.values}
          readings={readings}
          secrets={message.secrets}
          showProblems={tried !== undefined}
          noun={message.kind === 'event' ? 'attribute' : 'argument'}
          onChange={(values) => change({ values })}
        />
        <ChannelChoice choice={choice} />
        {message.kind === 'event' && (
          <>
            {edits.field}
            <Checkbox checked={follow} onChange={setFollow}>
              Follow it across picos
            </Checkbox>
          </>
        )}
        <div class="row">
          <Button submit kind="primary" icon={Play} busy={send.busy}>
            {message.kind === 'event' ? 'Send' : 'Run'} <RunKeys />
          </Button>
          {message.kind === 'event' && (
            <>
              <Button icon={FlaskConical} onClick={() => send.run('dryRun')}>
                Dry run
              </Button>
              <Button icon={Footprints} onClick={() => send.run('trace')}>
                Trace
              </Button>
            </>
          )}
          {tried && verdict === 'missing' && !unnamed && (
            <Button kind="quiet" onClick={() => send.run(tried, { leniently: true })}>
              Go ahead without it
            </Button>
          )}
        </div>
        <div class="row request-tools">
          <Button kind="quiet" small icon={Bookmark} onClick={save}>
            Save
          </Button>
          <CopyButton
            label="Copy as @example"
            text={() => (ready() ? asExample(draft.example ?? 'example', payload, message.secrets) : undefined)}
          >
            @example
          </CopyButton>
          <CopyButton label="Copy as curl" text={() => (ready() ? curl() : undefined)}>
            curl
          </CopyButton>
        </div>
      </Form>
      <Result
        pico={pico}
        message={message}
        run={last}
        onAnswer={(mode, answers) => send.run(mode, { leniently: true, answers })}
      />
    </>
  );
}

/** A request's form beside its result. Each message keeps its own draft and last result.
 * A stored request is shown as it is stored each time that it is opened. */
export function Workbench(props: Props) {
  const { pico, message, stored } = props;
  const draftKey = JSON.stringify([pico.id, stored ? [stored, route.value.visit] : paramsOf(message)]);
  return <Bench key={draftKey} draftKey={draftKey} {...props} />;
}
