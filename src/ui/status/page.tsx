import type { ComponentChildren } from 'preact';
import { useRef } from 'preact/hooks';
import { Invites } from '../account/invites.tsx';
import { Passkeys } from '../account/passkeys.tsx';
import { Button } from '../kit/button.tsx';
import { confirmFirst } from '../kit/dialog.tsx';
import { Badge, Rows, Section, Table } from '../kit/parts.tsx';
import { Await, Callout } from '../kit/states.tsx';
import { bytes, duration, plural, when } from '../lib/format.ts';
import { useLoad, usePolling, useTitle } from '../lib/hooks.ts';
import { errorBody, request } from '../lib/http.ts';
import { op } from '../lib/ops.ts';
import { picoHref } from '../lib/router.ts';
import { nameOfPath } from '../mesh/store.ts';
import { Grants } from '../pico/channels/grants.tsx';
import { Cluster } from './cluster.tsx';
import { eventRates, latencyBoundMs, type Stats } from './metrics.ts';

const POLL_MS = 1500;
const MAX_RANKED = 10;
const MAX_READINGS = 41;

function Tile({
  title,
  value,
  note,
  children,
}: {
  title: string;
  value: string;
  note: string;
  children: ComponentChildren;
}) {
  return (
    <div class="card tile" role="group" aria-label={title}>
      <span class="eyebrow">{title}</span>
      <strong>{value}</strong>
      <span class="faint">{note}</span>
      {children}
    </div>
  );
}

function Bars({ values, slots }: { values: number[]; slots: number }) {
  const most = Math.max(...values, 1);
  return (
    <div class="bars" aria-hidden>
      {Array.from({ length: slots }, (_, slot) => (
        <span key={slot} style={{ height: `${((values.at(slot - slots) ?? 0) / most) * 100}%` }} />
      ))}
    </div>
  );
}

function Tiles({ stats, readings }: { stats: Stats; readings: Stats[] }) {
  const rates = eventRates(readings);
  const { events, queries, faults, queued, outbox, storeBacklog, memoryBytes, uptimeMs, latency } = stats;
  const bound = (share: number) => {
    const ms = latencyBoundMs(stats, share);
    return ms === undefined ? '–' : `≤ ${duration(ms)}`;
  };
  const spread = latency.buckets.map(({ count }, index) => count - (latency.buckets[index - 1]?.count ?? 0));
  return (
    <div class="tiles">
      <Tile
        title="Event rate"
        value={`${(rates.at(-1) ?? 0).toLocaleString(undefined, { maximumFractionDigits: 1 })} /s`}
        note={`${plural(events, 'event')}, ${plural(queries, 'query', 'queries')}, ${plural(faults, 'fault')}`}
      >
        <Bars values={rates} slots={MAX_READINGS - 1} />
      </Tile>
      <Tile title="Median latency" value={bound(0.5)} note={`99th percentile ${bound(0.99)}`}>
        <Bars values={spread} slots={spread.length} />
      </Tile>
      <Tile
        title="Queued"
        value={queued.toLocaleString()}
        note={`${plural(outbox, 'outside call')}, ${bytes(storeBacklog)} to write`}
      >
        <Bars values={readings.map((each) => each.queued)} slots={MAX_READINGS - 1} />
      </Tile>
      <Tile title="Memory" value={bytes(memoryBytes)} note={`up for ${duration(uptimeMs)}`}>
        <Bars values={readings.map((each) => each.memoryBytes)} slots={MAX_READINGS - 1} />
      </Tile>
    </div>
  );
}

function Queues({ busy }: { busy: Stats['busy'] }) {
  const drop = (eci: string, name: string) =>
    confirmFirst(
      { title: `Drop the queue of ${name}?`, text: 'Its waiting events are never handled.', verb: 'Drop them' },
      () => op('clear_mailbox', { eci }),
    );
  if (busy.length === 0) return <p class="card padded faint">Every mailbox is empty.</p>;
  return (
    <Table label="Busy picos" columns={['Pico', 'Queued', 'Now', 'Actions']}>
      {busy.map(({ eci, name, path, queued, paused, reason, running, runningMs = 0, waitingOn }) => (
        <tr key={eci}>
          <td>
            <a href={picoHref(eci, ['logs'])}>{nameOfPath(path)}</a>
          </td>
          <td>{queued.toLocaleString()}</td>
          <td>
            {paused && <Badge tone="warn">paused</Badge>} {running && `${running}, ${duration(runningMs)}`}
            {reason}
            {waitingOn && `, waiting on ${waitingOn}`}
          </td>
          <td class="row">
            <Button small onClick={() => op(paused ? 'resume_pico' : 'pause_pico', { eci })}>
              {paused ? 'Resume' : 'Pause'}
            </Button>
            <Button kind="danger" small disabled={queued === 0} onClick={() => drop(eci, name)}>
              Drop
            </Button>
          </td>
        </tr>
      ))}
    </Table>
  );
}

function Busiest({ load }: { load: Stats['load'] }) {
  if (load.length === 0) return <p class="card padded faint">No pico has run anything lately.</p>;
  return (
    <Table label="Picos by recent load" columns={['Pico', 'Time', 'Events', 'Queries', 'Faults']}>
      {load.slice(0, MAX_RANKED).map(({ eci, path, busyMs, events, queries, faults }) => (
        <tr key={eci}>
          <td>
            <a href={picoHref(eci, ['logs'])}>{nameOfPath(path)}</a>
          </td>
          <td class="nowrap">{duration(busyMs)}</td>
          <td>{events.toLocaleString()}</td>
          <td>{queries.toLocaleString()}</td>
          <td>{faults > 0 ? <Badge tone="bad">{faults.toLocaleString()}</Badge> : 0}</td>
        </tr>
      ))}
    </Table>
  );
}

function Unheard({ faults }: { faults: Stats['unheard'] }) {
  if (faults.length === 0) return null;
  return (
    <Section title="Unheard faults" note="The latest in events that nobody waited for.">
      <Rows items={faults.slice(0, MAX_RANKED)}>
        {({ eci, path, txnId, time, title }) => (
          <div class="row">
            <a href={picoHref(eci, ['logs'], { txn: txnId })}>{nameOfPath(path)}</a>
            <code class="grow">{title}</code>
            <span class="faint">{when(time)}</span>
          </div>
        )}
      </Rows>
    </Section>
  );
}

function ToolCalls({ calls }: { calls: Stats['mcpCalls'] }) {
  if (calls.length === 0) return <p class="card padded faint">No agent has called a tool since the start.</p>;
  return (
    <Table label="Calls by tool" columns={['Tool', 'Calls', 'Errors']}>
      {calls.map(({ tool, calls, errors }) => (
        <tr key={tool}>
          <td class="mono">{tool}</td>
          <td>{calls.toLocaleString()}</td>
          <td>{errors.toLocaleString()}</td>
        </tr>
      ))}
    </Table>
  );
}

const loadHealth = () =>
  request<{ status: string }>('GET', 'api/health').then(
    ({ status }) => status,
    (error: unknown) => errorBody(error).error,
  );

export function EnginePage() {
  useTitle('Engine');
  const readings = useRef<Stats[]>([]);
  const loaded = useLoad(async () => {
    const [stats, health] = await Promise.all([op('engine_stats', {}), loadHealth()]);
    readings.current = [...readings.current, stats].slice(-MAX_READINGS);
    return { stats, health };
  }, []);
  usePolling(loaded.reload, POLL_MS);
  const health = loaded.error ? 'not answering' : loaded.data?.health;

  return (
    <>
      <div class="page-head row">
        <h1>Engine</h1>
        {health && <Badge tone={health === 'ok' ? 'good' : 'bad'}>{health === 'ok' ? 'healthy' : health}</Badge>}
        {loaded.data && <span class="faint push">picomesh {loaded.data.stats.version}</span>}
      </div>
      <div class="page under-head">
        <Await loaded={loaded}>
          {({ stats }) => (
            <div class="stack loose">
              <Section
                title="The whole engine"
                note="These count every mesh on it, not only yours. The rest of the page is yours alone."
              >
                <Tiles stats={stats} readings={readings.current} />
              </Section>
              {stats.setAside > 0 && (
                <Callout tone="warn">
                  Set aside because the engine kept dying on them: {plural(stats.setAside, 'event')}.
                </Callout>
              )}
              <div class="columns">
                <div class="stack loose">
                  <Section title="Busiest picos" note="In about the last minute.">
                    <Busiest load={stats.load} />
                  </Section>
                  <Unheard faults={stats.unheard} />
                  <Section title="Queues" note="Picos with work now, busiest first.">
                    <Queues busy={stats.busy} />
                  </Section>
                  <Section title="MCP calls" note="By tool, since the engine started.">
                    <ToolCalls calls={stats.mcpCalls} />
                  </Section>
                </div>
                <div class="stack loose">
                  <Grants />
                  <Passkeys />
                  <Invites />
                  <Cluster />
                </div>
              </div>
            </div>
          )}
        </Await>
      </div>
    </>
  );
}
