import { Pause, Play, ScrollText } from 'lucide-preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import type { LogEntry } from '../../../engine/records.ts';
import { Button } from '../../kit/button.tsx';
import { Checkbox, SearchBox } from '../../kit/field.tsx';
import { Badge, KindIcon, ListLink } from '../../kit/parts.tsx';
import { Await, Empty } from '../../kit/states.tsx';
import { when } from '../../lib/format.ts';
import { useLoad, useSettled } from '../../lib/hooks.ts';
import { isBookkeeping, isRetried, retried, undelivered } from '../../lib/log.ts';
import { op } from '../../lib/ops.ts';
import { type Params, picoHref, route, setParams } from '../../lib/router.ts';
import type { TabProps } from '../tabs.ts';
import { Entry } from './entry.tsx';

const PAGE = 150;

function Summary({ entry, others }: { entry: LogEntry; others: LogEntry[] }) {
  const { error, outcomes = [], sent = [] } = entry;
  if (error) return isRetried(entry) ? <Badge tone="warn">retried</Badge> : <Badge tone="bad">failed</Badge>;
  if (entry.held) return <Badge tone="warn">held</Badge>;
  if (undelivered(entry, others).length > 0) return <Badge tone="bad">not delivered</Badge>;
  if (retried(entry, others).length > 0) return <Badge tone="warn">retried</Badge>;
  const fired = outcomes.filter(({ status }) => status === 'fired').length;
  const parts = [
    outcomes.length > 0 && `${fired} of ${outcomes.length} fired`,
    sent.length > 0 && `${sent.length} sent`,
  ];
  return <span class="faint log-time">{parts.filter(Boolean).join(' · ')}</span>;
}

export function LogsTab({ pico }: TabProps) {
  const params: Params = Object.fromEntries(route.value.params);
  const { q = '', errors, before, txn } = params;
  const [frozen, setFrozen] = useState(false);
  const filter = useSettled(q.trim());
  const loaded = useLoad(
    () =>
      op('tail_events', {
        eci: pico.eci,
        limit: PAGE,
        filter: filter || undefined,
        errors: Boolean(errors),
        before: Number(before) || undefined,
      }),
    [pico.eci, filter, errors, before],
    (notice) => !frozen && notice.type === 'log' && notice.picoId === pico.id,
  );
  const held = useMemo<{ data?: typeof loaded.data }>(() => ({}), [loaded.reload]);
  if (!frozen || !held.data) held.data = loaded.data;
  const entries = held.data?.result.filter((entry) => !isBookkeeping(entry)) ?? [];
  // The newest entry opens by itself, and stays open while newer ones arrive.
  const opened = useRef<string | undefined>(undefined);
  opened.current = txn ?? opened.current ?? entries[0]?.txnId;
  const here = (changes: Params) => picoHref(pico.eci, ['logs'], { ...params, ...changes });

  return (
    <div class="browser log">
      <nav class="browser-list" aria-label="Log">
        <div class="row">
          <div class="grow">
            <SearchBox label="Filter the log" value={q} onInput={(text) => setParams({ q: text, before: undefined })} />
          </div>
          <Checkbox
            checked={Boolean(errors)}
            onChange={(on) => setParams({ errors: on ? 'only' : undefined, before: undefined })}
          >
            Failed only
          </Checkbox>
          <Button
            icon={frozen ? Play : Pause}
            label={frozen ? 'Follow new entries' : 'Hold the list still'}
            onClick={() => setFrozen(!frozen)}
          />
        </div>
        <Await loaded={{ ...loaded, ...held }}>
          {({ next }) => (
            <>
              {before && <Button href={here({ before: undefined })}>Back to the newest</Button>}
              <ol>
                {entries.map((entry) => (
                  <ListLink key={entry.seq} href={here({ txn: entry.txnId })} current={entry.txnId === opened.current}>
                    <span class="faint log-time">{when(entry.time)}</span>
                    <KindIcon kind={entry.kind} />
                    <code class="clip grow">{entry.title}</code>
                    <Summary entry={entry} others={entries} />
                  </ListLink>
                ))}
              </ol>
              {entries.length === 0 && (
                <p class="item faint">{filter || errors ? 'No entry fits the filter.' : 'Nothing yet.'}</p>
              )}
              {next !== undefined && <Button href={here({ before: String(next) })}>Older</Button>}
            </>
          )}
        </Await>
      </nav>
      <section class="page" aria-label="Entry" tabIndex={0}>
        {opened.current ? (
          <Entry key={opened.current} eci={pico.eci} txnId={opened.current} />
        ) : (
          <Empty icon={ScrollText} title="Events appear here as they happen">
            Each opens to its rules' outcomes and to what it caused in other picos.
          </Empty>
        )}
      </section>
    </div>
  );
}
