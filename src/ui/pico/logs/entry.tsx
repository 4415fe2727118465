import { SearchX } from 'lucide-preact';
import { Fold } from '../../kit/fold.tsx';
import { Inspector } from '../../kit/inspector.tsx';
import { KindIcon, Part } from '../../kit/parts.tsx';
import { Await, Callout, Empty } from '../../kit/states.tsx';
import { duration, when } from '../../lib/format.ts';
import { useOnce } from '../../lib/hooks.ts';
import { useNotices } from '../../lib/live.ts';
import { op } from '../../lib/ops.ts';
import { href, picoHref } from '../../lib/router.ts';
import { PicoLink } from '../../mesh/pico-link.tsx';
import { currentPicoId, mesh, pathOf } from '../../mesh/store.ts';
import { Followed, withDescendants } from '../followed.tsx';
import { Fault, Held, Lines, Listed, Named, Outcomes, Undelivered } from '../report.tsx';
import { MAX_STEPS, Steps } from '../steps.tsx';
import { type Found, findEntry, historyOf } from './history.ts';

const CALLERS = { owner: 'the owner', outside: 'outside the engine', pico: 'a pico', engine: 'the engine' };
/** So many of an event's sends open by themselves. */
const OPEN_SENDS = 3;

interface Place {
  eci: string;
  txnId: string;
}

function useEntry({ eci, txnId }: Place) {
  const loaded = useOnce(() => findEntry(eci, txnId), [eci, txnId]);
  useNotices(
    (notice) =>
      notice.type === 'log' && [notice.entry.txnId, notice.entry.cause?.txnId].includes(txnId) && loaded.reload(),
  );
  return loaded;
}

function Caused(place: Place) {
  return (
    <div class="caused stack">
      <Await loaded={useEntry(place)}>
        {(entry) =>
          entry ? (
            <Effects eci={place.eci} entry={entry} />
          ) : (
            <p class="faint">It is not in that pico's log: still queued, or too old.</p>
          )
        }
      </Await>
    </div>
  );
}

function Effects({ eci, entry, top }: { eci: string; entry: Found; top?: boolean }) {
  const { kind, outcomes = [], directives, raised, wrote, sent = [], lines, error } = entry;
  const names = (title: string, items: string[] = []) =>
    items.length > 0 && (
      <Part title={title}>
        <code class="krl">{items.join('\n')}</code>
      </Part>
    );
  return (
    <>
      <Fault eci={eci} error={error} />
      <Undelivered reasons={entry.undelivered} />
      {entry.retried.length > 0 && entry.undelivered.length === 0 && (
        <Callout tone="warn">
          <p>
            {entry.retried[0]} Until it arrives, it is listed under <a href={href(['tasks'])}>Tasks</a>.
          </p>
        </Callout>
      )}
      {entry.held && <Held id={entry.held} />}
      {(outcomes.length > 0 || (kind === 'event' && !error && !entry.cut && !entry.held)) && (
        <Outcomes eci={eci} outcomes={outcomes} />
      )}
      <Listed title="Directives" items={directives}>
        {({ name, options }) => <Named name={name} value={options} />}
      </Listed>
      {names('Raised', raised)}
      {names('Wrote', wrote)}
      <Lines lines={lines} />
      <Listed title="Caused" items={sent.filter((each) => !each.error)}>
        {({ domain, name, picoId = '', txnId, host, eci: to }) => {
          const peer = mesh.value?.picos.get(picoId);
          const title = (
            <span>
              <code>{`${domain}:${name}`}</code> in {peer?.path ?? host ?? to}
            </span>
          );
          if (!peer || !txnId) return title;
          return (
            <Fold summary={title} open={top && sent.length <= OPEN_SENDS}>
              <Caused eci={peer.eci} txnId={txnId} />
              <a href={picoHref(peer.eci, ['logs'], { txn: txnId })}>Open in the log of {peer.name}</a>
            </Fold>
          );
        }}
      </Listed>
    </>
  );
}

function Retraced(place: Place) {
  return (
    <Await loaded={useOnce(() => op('trace_event', { ...place, limit: MAX_STEPS }), [place.txnId])}>
      {(trace) => (
        <>
          <Steps eci={place.eci} trace={trace} />
          {trace.error !== undefined && (
            <Fault eci={place.eci} error={{ error: trace.error, code: 'traced', stack: trace.stack }} />
          )}
        </>
      )}
    </Await>
  );
}

function Consequences({ entry }: { entry: Found }) {
  const loaded = useOnce(
    () => historyOf(entry, pathOf(currentPicoId.value ?? '')),
    [entry.txnId, mesh.value === undefined],
  );
  useNotices(
    (notice) =>
      notice.type === 'log' &&
      loaded.data &&
      withDescendants(loaded.data).some(({ txnId }) => txnId === notice.entry.txnId) &&
      loaded.reload(),
  );
  return <Await loaded={loaded}>{(tree) => <Followed tree={tree} logged />}</Await>;
}

function Details({ eci, entry }: { eci: string; entry: Found }) {
  const { kind, title, time, durationMs, caller, cause, grantId, attrs = {}, cut } = entry;
  return (
    <div class="stack">
      <div class="row">
        <KindIcon kind={kind} />
        <h2 class="mono message-name">{title}</h2>
        <span class="faint push">
          {when(time)} · {duration(durationMs)}
        </span>
      </div>
      <p class="soft">
        From {cause ? <PicoLink id={cause.picoId} tab="logs" params={{ txn: cause.txnId }} /> : CALLERS[caller]}
        {grantId && ', with a grant'}
        {entry.eci && [', on ', <a href={picoHref(eci, ['channels', entry.eci])}>this channel</a>]}
        {entry.approval && [', after ', <a href={href(['inbox', entry.approval])}>an approval</a>]}.
      </p>
      {cut && <Callout tone="plain">Too large for the log, so left out: {cut.join(', ')}.</Callout>}
      {Object.keys(attrs).length > 0 && (
        <Part title={kind === 'event' ? 'Attributes' : 'Arguments'}>
          <div class="evidence">
            <Inspector value={attrs} />
          </div>
        </Part>
      )}
      {kind === 'event' && (
        <Fold summary="Trace it again, as a dry run">
          <Retraced eci={eci} txnId={entry.txnId} />
        </Fold>
      )}
      {entry.sent && <Consequences entry={entry} />}
      <Effects eci={eci} entry={entry} top />
    </div>
  );
}

export function Entry(place: Place) {
  return (
    <Await loaded={useEntry(place)}>
      {(entry) =>
        entry ? (
          <Details eci={place.eci} entry={entry} />
        ) : (
          <Empty icon={SearchX} title="This entry is not in the log">
            The event may still be queued, or newer entries have pushed it out.
          </Empty>
        )
      }
    </Await>
  );
}
