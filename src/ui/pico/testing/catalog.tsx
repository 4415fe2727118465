import { Eraser, PencilLine, X } from 'lucide-preact';
import { Button } from '../../kit/button.tsx';
import { confirmFirst } from '../../kit/dialog.tsx';
import { Fold } from '../../kit/fold.tsx';
import { KindIcon, ListLink, Segments } from '../../kit/parts.tsx';
import { Await } from '../../kit/states.tsx';
import { when } from '../../lib/format.ts';
import { useDraft, useOnce } from '../../lib/hooks.ts';
import { type Params, param, picoHref } from '../../lib/router.ts';
import type { Pico } from '../tabs.ts';
import type { Memory } from './memory.ts';
import { labelOf, loadMessages, type Message, paramsOf } from './messages.ts';
import type { SavedRequest } from './requests.ts';

const MAX_HISTORY = 200;
const SHELVES = [
  ['messages', 'Messages'],
  ['saved', 'Saved'],
  ['history', 'History'],
] as const;

export function useMessages(pico: Pico, rid: string | undefined) {
  const ruleset = pico.rulesets.find((each) => each.rid === rid);
  return useOnce(async () => (ruleset ? loadMessages(pico.eci, ruleset.rid) : []), [pico.eci, rid, ruleset?.hash]);
}

interface Props {
  pico: Pico;
  memory: Memory;
  current: Message | undefined;
  stored: { id: string } | undefined;
}

const testingHref = (pico: Pico, params: Params) => picoHref(pico.eci, ['testing'], params);

function RulesetMessages({ pico, rid, current }: { pico: Pico; rid: string; current: Message | undefined }) {
  const currentHref = current && testingHref(pico, paramsOf(current));
  return (
    <Await loaded={useMessages(pico, rid)}>
      {(messages) => (
        <ul aria-label={rid}>
          {messages.map((message) => {
            const href = testingHref(pico, paramsOf(message));
            const constants = Object.values(message.constants).map((value) => JSON.stringify(value));
            return (
              <ListLink key={href} href={href} current={href === currentHref}>
                <KindIcon kind={message.kind} />
                <code class="clip">{message.name ? labelOf(message) : 'any event'}</code>
                {constants.length > 0 && <span class="clip faint">{constants.join(', ')}</span>}
              </ListLink>
            );
          })}
          {messages.length === 0 && <li class="item faint">No events or queries.</li>}
        </ul>
      )}
    </Await>
  );
}

function Messages({ pico, current }: Props) {
  const group = (bundled: boolean) => pico.rulesets.filter((ruleset) => ruleset.bundled === bundled);
  return (
    <>
      {group(false).map(({ rid }) => (
        <div key={rid}>
          <span class="group-title clip">{rid}</span>
          <RulesetMessages pico={pico} rid={rid} current={current} />
        </div>
      ))}
      <ul>
        <ListLink href={testingHref(pico, { any: 'event' })} current={param('any') !== undefined}>
          <PencilLine /> Any event…
        </ListLink>
      </ul>
      <div>
        <span class="group-title">Bundled</span>
        {group(true).map(({ rid }) => (
          <Fold key={rid} open={current?.rid === rid && !param('any')} summary={<span class="clip faint">{rid}</span>}>
            <RulesetMessages pico={pico} rid={rid} current={current} />
          </Fold>
        ))}
      </div>
    </>
  );
}

function Saved({ pico, memory, stored }: Props) {
  const forget = (request: SavedRequest) =>
    confirmFirst(
      { title: `Delete ${request.name}?`, text: 'The saved request is removed from the pico.', verb: 'Delete' },
      () => memory.forget(request),
    );
  return (
    <Await loaded={memory.loaded}>
      {({ saved }) => (
        <ul aria-label="Saved requests">
          {saved.map((request) => (
            <li key={request.id} class="branch">
              <a
                class="item"
                href={testingHref(pico, { rid: request.rid, saved: request.id })}
                aria-current={request.id === stored?.id ? 'true' : undefined}
              >
                <KindIcon kind={request.kind} />
                <span class="item-text">
                  <span class="clip">{request.name}</span>
                  <code class="clip faint">{request.label}</code>
                </span>
              </a>
              <Button icon={X} label={`Delete ${request.name}`} onClick={() => forget(request)} />
            </li>
          ))}
          {saved.length === 0 && (
            <li class="item faint">Fill in a form and press Save. The pico keeps it, without its secrets.</li>
          )}
        </ul>
      )}
    </Await>
  );
}

function History({ pico, memory, stored }: Props) {
  const clear = () =>
    confirmFirst({ title: 'Clear the history?', text: 'Saved requests are kept.', verb: 'Clear' }, memory.clearHistory);
  return (
    <Await loaded={memory.loaded}>
      {({ history }) => (
        <>
          <ul aria-label="History">
            {history.slice(0, MAX_HISTORY).map(({ id, rid, kind, label, time, ok, exampleName }) => (
              <ListLink key={id} href={testingHref(pico, { rid, past: id })} current={id === stored?.id}>
                <KindIcon kind={kind} />
                <span class="item-text">
                  <code class="clip">{label}</code>
                  <span class="clip faint">
                    {[when(time), !ok && 'failed', exampleName].filter(Boolean).join(' · ')}
                  </span>
                </span>
              </ListLink>
            ))}
            {history.length === 0 && (
              <li class="item faint">What you send from here is listed, with secrets masked.</li>
            )}
          </ul>
          {history.length > 0 && (
            <Button kind="quiet" small icon={Eraser} onClick={clear}>
              Clear the history
            </Button>
          )}
        </>
      )}
    </Await>
  );
}

const SHELF_VIEWS = { messages: Messages, saved: Saved, history: History };

export function Catalog(props: Props) {
  const [shelf, setShelf] = useDraft<keyof typeof SHELF_VIEWS>(`shelf ${props.pico.id}`, () =>
    param('saved') ? 'saved' : param('past') ? 'history' : 'messages',
  );
  const Shelf = SHELF_VIEWS[shelf];
  return (
    <nav class="browser-list" aria-label="Requests">
      <Segments label="List" value={shelf} choices={SHELVES} onChange={setShelf} />
      <Shelf {...props} />
    </nav>
  );
}
