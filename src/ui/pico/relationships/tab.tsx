import { Handshake, Plus } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { LogEntry } from '../../../engine/records.ts';
import type { Json } from '../../../json.ts';
import { Button } from '../../kit/button.tsx';
import { confirmFirst, openDialog } from '../../kit/dialog.tsx';
import { Part, Rows, Section, Snippet } from '../../kit/parts.tsx';
import { Await, Empty } from '../../kit/states.tsx';
import { useLoad } from '../../lib/hooks.ts';
import { undelivered } from '../../lib/log.ts';
import { ask, op } from '../../lib/ops.ts';
import { picoHref } from '../../lib/router.ts';
import { PicoLink } from '../../mesh/pico-link.tsx';
import { mesh, pathOf, reshapesMesh } from '../../mesh/store.ts';
import type { Pico, TabProps } from '../tabs.ts';
import { RequestRelationship } from './request.tsx';

const PAGE = 50;

/** A record of the subscription ruleset. A stranger chose the values, so they may be any JSON. */
type Bus = { Id: Json } & Partial<Record<'Rx' | 'Tx' | 'wellKnown_Tx' | 'Rx_role' | 'Tx_role' | 'Tx_host', Json>>;

const textOf = (value: Json | undefined) => (typeof value === 'string' ? value : value ? JSON.stringify(value) : '');

/** For each well-known ECI whose latest request has not arrived, why not. The log and the outside tasks know. */
async function failedRequests(eci: string): Promise<Map<Json | undefined, string | undefined>> {
  const { result } = await op('tail_events', { eci, filter: 'wrangler:new_subscription_request', limit: 200 });
  const { tasks } = await op('list_tasks', { eci, kind: 'send', limit: 1000 });
  const retrying = new Map(tasks.map(({ txnId, error }) => [txnId, error && `${error.error} It is tried again.`]));
  const reasonFor = (entry: LogEntry) => undelivered(entry, result).at(-1) ?? retrying.get(entry.txnId);
  return new Map(result.toReversed().flatMap((entry) => (entry.sent ?? []).map((to) => [to.eci, reasonFor(entry)])));
}

async function load(eci: string) {
  const list = (name: string) => ask<Bus[]>(eci, 'io.picolabs.subscription', name);
  // One after another: on a stuck pico, four at once would take most of the browser's connections.
  const lists = {
    held: await list('held'),
    inbound: await list('inbound'),
    outbound: await list('outbound'),
    established: await list('established'),
  };
  return { ...lists, failures: lists.outbound.length > 0 ? await failedRequests(eci) : undefined };
}

function Group(props: {
  pico: Pico;
  title: string;
  note?: string;
  buses: Bus[];
  problemOf?: (bus: Bus) => string | undefined;
  actions: (bus: Bus) => ComponentChildren;
}) {
  const { pico, title, note, buses, problemOf, actions } = props;
  const [shown, setShown] = useState(PAGE);
  if (buses.length === 0) return null;
  const known = [...pico.relationships, ...(mesh.value?.relationships ?? [])];
  const peers = new Map(known.filter(({ picoId }) => picoId === pico.id).map(({ id, peerId }) => [id, peerId]));
  return (
    <Part title={title}>
      {note && <p class="faint">{note}</p>}
      <Rows items={buses.slice(0, shown)} keyOf={({ Id, Rx }) => textOf([Id, Rx ?? null])}>
        {(bus) => {
          const peerId = peers.get(textOf(bus.Id));
          return (
            <div class="row">
              <div class="peer">
                <strong>
                  {peerId ? (
                    <PicoLink id={peerId} tab="relationships" />
                  ) : (
                    <code>{textOf(bus.Tx ?? bus.wellKnown_Tx)}</code>
                  )}
                </strong>
                {peerId && <span class="faint"> {pathOf(peerId)}</span>}
                {bus.Tx_host && ` at ${textOf(bus.Tx_host)}`}
                <p class="faint">
                  {bus.Rx_role
                    ? `It is the ${textOf(bus.Tx_role) || 'peer'}; this pico is the ${textOf(bus.Rx_role)}.`
                    : 'No roles.'}
                </p>
                {problemOf && <p class="field-problem">{problemOf(bus)}</p>}
              </div>
              {bus.Rx && (
                <Button kind="quiet" small href={picoHref(pico.eci, ['channels', textOf(bus.Rx)])}>
                  Its channel
                </Button>
              )}
              {actions(bus)}
            </div>
          );
        }}
      </Rows>
      {buses.length > shown && (
        <Button onClick={() => setShown(shown * 4)}>Show more ({buses.length - shown} left)</Button>
      )}
    </Part>
  );
}

export function RelationshipsTab({ pico }: TabProps) {
  const loaded = useLoad(
    () => load(pico.eci),
    [pico.eci],
    (notice) => notice.picoId === pico.id && reshapesMesh(notice),
  );
  const tell = (name: string, { Id }: Bus) =>
    op('raise_event', { eci: pico.eci, domain: 'wrangler', name, attrs: { Id } });
  const decide = (approval: string, rejection: string) => (bus: Bus) => (
    <>
      <Button small onClick={() => tell(rejection, bus)}>
        Reject
      </Button>
      <Button kind="primary" small onClick={() => tell(approval, bus)}>
        Approve
      </Button>
    </>
  );
  const withdraw = (bus: Bus) => (
    <Button small onClick={() => tell('outbound_cancellation', bus)}>
      Cancel the request
    </Button>
  );
  const end = (bus: Bus) => {
    const question = { title: 'End this relationship?', text: 'Both picos delete its channels.', verb: 'End it' };
    return (
      <Button kind="danger" small onClick={() => confirmFirst(question, () => tell('subscription_cancellation', bus))}>
        End
      </Button>
    );
  };
  const request = (
    <Button kind="primary" icon={Plus} onClick={() => openDialog(<RequestRelationship pico={pico} />)}>
      Request a relationship
    </Button>
  );

  return (
    <div class="page">
      <div class="stack loose narrow">
        <Section
          title="Relationships"
          note="A pair of channels between two picos, which both agreed to."
          actions={request}
        >
          <Await loaded={loaded}>
            {({ held, inbound, outbound, established, failures }) => (
              <>
                <Group
                  pico={pico}
                  title="Held for you"
                  note="Someone outside the mesh asks this pico to offer a relationship to the pico below. Approve only what you expect."
                  buses={held}
                  actions={decide('held_subscription_approval', 'held_subscription_rejection')}
                />
                <Group
                  pico={pico}
                  title="Asking this pico"
                  buses={inbound}
                  actions={decide('pending_subscription_approval', 'inbound_rejection')}
                />
                <Group
                  pico={pico}
                  title="Not delivered"
                  buses={outbound.filter((bus) => failures?.get(bus.wellKnown_Tx))}
                  problemOf={(bus) => failures?.get(bus.wellKnown_Tx)}
                  actions={withdraw}
                />
                <Group
                  pico={pico}
                  title="Waiting for an answer"
                  buses={outbound.filter((bus) => !failures?.get(bus.wellKnown_Tx))}
                  actions={withdraw}
                />
                <Group pico={pico} title="Established" buses={established} actions={end} />
                {[held, inbound, outbound, established].every((buses) => buses.length === 0) && (
                  <div class="card">
                    <Empty icon={Handshake} title="No relationships yet">
                      They let picos that are not parent and child send each other events, also across engines.
                    </Empty>
                  </div>
                )}
              </>
            )}
          </Await>
        </Section>
        {pico.wellKnownEci && (
          <Section title="Well-known ECI" note="Give this to another pico's owner so that they can ask.">
            <Snippet label="well-known ECI" text={pico.wellKnownEci} />
          </Section>
        )}
      </div>
    </div>
  );
}
