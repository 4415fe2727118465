// The events that `@confirm` holds until a person agrees: the list, beside the one that is open.
import { Inbox } from 'lucide-preact';
import { useRef } from 'preact/hooks';
import type { Notice } from '../../engine/records.ts';
import type { JsonMap } from '../../json.ts';
import { Checkbox } from '../kit/field.tsx';
import { usePages } from '../kit/pager.tsx';
import { Badge, ListLink } from '../kit/parts.tsx';
import { Await, Empty } from '../kit/states.tsx';
import { when } from '../lib/format.ts';
import { useLoad, useTitle } from '../lib/hooks.ts';
import { op } from '../lib/ops.ts';
import { href, param, route, setParams } from '../lib/router.ts';
import { nameOfPath } from '../mesh/store.ts';
import { ApprovalStatus, OpenApproval } from './approval.tsx';

const isAboutApproval = ({ type }: Notice) => type === 'approval';

/** Enough of the attributes to tell one event from its namesakes. */
const glimpseOf = (attrs: JsonMap) => JSON.stringify(Object.values(attrs)).slice(1, -1).slice(0, 80);

export function WaitingCount() {
  const total = useLoad(() => op('list_approvals', { limit: 1 }), [], isAboutApproval).data?.total;
  return total ? <Badge tone="warn">{total.toLocaleString()} waiting</Badge> : null;
}

export function InboxPage() {
  useTitle('Inbox');
  const ended = param('ended');
  const { loaded, pager } = usePages(
    (page) => op('list_approvals', { ...page, status: ended ? 'all' : 'pending' }),
    [ended],
    isAboutApproval,
  );
  // The open one stays open after it has ended, so that a click on Approve can never meet another event.
  const opened = useRef<string | undefined>(undefined);
  const id = (opened.current = route.value.path[1] ?? opened.current ?? loaded.data?.approvals[0]?.id);
  return (
    <>
      <div class="page-head row">
        <h1>Inbox</h1>
        <span class="faint grow">events that wait for your approval</span>
        <Checkbox checked={ended !== undefined} onChange={(on) => setParams({ ended: on ? 'too' : undefined })}>
          Ended ones too
        </Checkbox>
      </div>
      {id === undefined ? (
        <Await loaded={loaded}>
          {() => (
            <Empty icon={Inbox} title="Nothing waits for you">
              When an agent or a device sends an event whose rule is tagged <code>@confirm</code>, it is held here.
            </Empty>
          )}
        </Await>
      ) : (
        <div class="browser wide-list under-head">
          <nav class="browser-list" aria-label="Held events">
            <Await loaded={loaded}>
              {({ approvals }) => (
                <ol>
                  {approvals.map((each) => (
                    <ListLink key={each.id} href={href(['inbox', each.id], { ended })} current={each.id === id}>
                      <span class="item-text">
                        <code class="clip">
                          {`${each.domain}:${each.name}`} <span class="soft">{glimpseOf(each.attrs)}</span>
                        </code>
                        <span class="clip faint">
                          {when(each.createdAt)} · {nameOfPath(each.path)}
                        </span>
                      </span>
                      {ended && <ApprovalStatus status={each.status} />}
                    </ListLink>
                  ))}
                  {approvals.length === 0 && <li class="item faint">Nothing waits for you.</li>}
                </ol>
              )}
            </Await>
            {pager}
          </nav>
          <section class="page" aria-label="Held event" tabIndex={0}>
            <OpenApproval key={id} id={id} />
          </section>
        </div>
      )}
    </>
  );
}
