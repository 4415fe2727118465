import { Ghost, Pause, Play, Plus, Trash2 } from 'lucide-preact';
import type { FunctionComponent } from 'preact';
import { useEffect } from 'preact/hooks';
import { Button } from '../kit/button.tsx';
import { Badge, Tabs } from '../kit/parts.tsx';
import { Await, Callout, Empty } from '../kit/states.tsx';
import { plural } from '../lib/format.ts';
import { useLoad, useTitle } from '../lib/hooks.ts';
import { ask, op } from '../lib/ops.ts';
import { href, picoHref, redirect, route } from '../lib/router.ts';
import { createPicoUnder, deletePico } from '../mesh/dialogs.tsx';
import { Dot } from '../mesh/pico-link.tsx';
import { currentPicoId, reshapesMesh } from '../mesh/store.ts';
import { AboutTab } from './about/tab.tsx';
import { ChannelsTab } from './channels/tab.tsx';
import { LogsTab } from './logs/tab.tsx';
import { PagesTab, useViews } from './pages.tsx';
import { RelationshipsTab } from './relationships/tab.tsx';
import { RulesetsTab } from './rulesets/tab.tsx';
import { type Pico, TAB_TITLES, type TabProps } from './tabs.ts';
import { TestingTab } from './testing/tab.tsx';

type Tab = keyof typeof TAB_TITLES;

const VIEWS: Record<Tab, FunctionComponent<TabProps>> = {
  testing: TestingTab,
  rulesets: RulesetsTab,
  channels: ChannelsTab,
  relationships: RelationshipsTab,
  logs: LogsTab,
  pages: PagesTab,
  about: AboutTab,
};

const isTab = (name: string): name is Tab => Object.hasOwn(TAB_TITLES, name);

function Opened({ pico }: { pico: Pico }) {
  const [, , asked = ''] = route.value.path;
  const tab = isTab(asked) ? asked : 'testing';
  const View = VIEWS[tab];
  const held = useLoad(
    () => ask<unknown[]>(pico.eci, 'io.picolabs.subscription', 'held'),
    [pico.eci],
    (notice) => notice.picoId === pico.id && reshapesMesh(notice),
  );
  const waiting = pico.relationships.filter(({ status }) => status === 'inbound').length + (held.data?.length ?? 0);
  useTitle(`${pico.name} · ${TAB_TITLES[tab]}`);
  useEffect(() => {
    currentPicoId.value = pico.id;
    return () => {
      currentPicoId.value = null;
    };
  }, [pico.id]);

  const togglePause = () => op(pico.paused ? 'resume_pico' : 'pause_pico', { eci: pico.eci });
  const hasPages = Boolean(useViews(pico).data?.length) || tab === 'pages';
  const tabs = Object.entries(TAB_TITLES)
    .filter(([name]) => name !== 'pages' || hasPages)
    .map(([name, title]) => ({
      name,
      href: picoHref(pico.eci, [name]),
      text: [title, name === 'relationships' && waiting > 0 && <Badge tone="warn">{waiting} waiting</Badge>],
    }));
  return (
    <>
      <div class="page-head pico-head row">
        <nav class="crumbs" aria-label="Ancestors" hidden={pico.ancestors.length === 0}>
          {pico.ancestors.slice(-2).map(({ eci, name }) => (
            <a key={eci} class="clip" href={picoHref(eci, [tab])}>
              {name}
            </a>
          ))}
        </nav>
        <Dot pico={pico} />
        <h1 class="clip">{pico.name}</h1>
        {pico.paused && <Badge tone="warn">Paused · {plural(pico.queued, 'event')} held</Badge>}
        <div class="row push">
          <Button small icon={Plus} onClick={() => createPicoUnder(pico)}>
            New child
          </Button>
          <Button
            icon={pico.paused ? Play : Pause}
            label={`${pico.paused ? 'Resume' : 'Pause'} this pico`}
            onClick={togglePause}
          />
          {pico.ancestors.length > 0 && (
            <Button icon={Trash2} label="Delete this pico" onClick={() => deletePico(pico)} />
          )}
        </div>
      </div>
      <Tabs label="Views of this pico" current={tab} tabs={tabs} />
      {pico.pausedBecause && <Callout tone="warn">{pico.pausedBecause}</Callout>}
      <View pico={pico} />
    </>
  );
}

export function PicoPage({ eci }: { eci: string }) {
  const loaded = useLoad(
    () => op('describe_pico', { eci }),
    [eci],
    (notice) =>
      notice.type === 'pico' ||
      (notice.picoId === currentPicoId.value && (notice.type !== 'log' || reshapesMesh(notice))),
  );
  // A name or a path in the address would stop leading here at a rename, and a channel at its deletion.
  const lasting = loaded.data?.eci;
  useEffect(() => {
    const { path, params } = route.value;
    if (lasting && lasting !== eci) redirect(picoHref(lasting, path.slice(2), Object.fromEntries(params)));
  }, [lasting]);
  if (loaded.error?.code === 'unknown_eci') {
    return (
      <Empty icon={Ghost} title="There is no such pico" actions={<Button href={href([])}>Go to the mesh</Button>}>
        It may have been deleted, or the address may be mistyped.
      </Empty>
    );
  }
  return <Await loaded={loaded}>{(pico) => pico.eci === eci && <Opened pico={pico} />}</Await>;
}
