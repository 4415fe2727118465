import { FileCode, FileDown, FilePlus, Link, Package, RefreshCw, TextCursorInput, Trash2 } from 'lucide-preact';
import { Button } from '../../kit/button.tsx';
import { confirmFirst, openDialog } from '../../kit/dialog.tsx';
import { Badge, ListLink, Tabs } from '../../kit/parts.tsx';
import { Await, Callout } from '../../kit/states.tsx';
import { download } from '../../lib/files.ts';
import { when } from '../../lib/format.ts';
import { useLoad } from '../../lib/hooks.ts';
import { op } from '../../lib/ops.ts';
import { navigate, picoHref, route } from '../../lib/router.ts';
import { toastUndoable } from '../../mesh/undo.ts';
import { noticesOf, type Pico, type TabProps } from '../tabs.ts';
import { Docs } from './docs.tsx';
import { editOf, NEW, setEdit } from './edits.ts';
import { flush, InstallByUrl } from './install.tsx';
import { Rename } from './rename.tsx';
import { hasUrl, type Ruleset, Source } from './source.tsx';
import { Tests } from './tests.tsx';
import { Versions } from './versions.tsx';

const VIEW_TITLES = { source: 'Source', docs: 'Docs', tests: 'Tests', versions: 'Versions' };

function uninstall(pico: Pico, { rid }: Ruleset): void {
  const edit = editOf(pico, rid);
  const edits = edit ? ', and so do your edits that are not installed' : '';
  const text = `Its entity variables and timers on this pico go with it${edits}. A snapshot is taken first.`;
  confirmFirst({ title: `Uninstall ${rid}?`, text, verb: 'Uninstall' }, async () => {
    const { snapshot } = await op('uninstall_ruleset', { eci: pico.eci, rid });
    setEdit(pico, rid, undefined);
    navigate(picoHref(pico.eci, ['rulesets']));
    toastUndoable(`Uninstalled ${rid}.`, snapshot, () => setEdit(pico, rid, edit));
  });
}

function Installed({ pico, rid, view }: { pico: Pico; rid: string; view: string }) {
  const loaded = useLoad(() => op('get_ruleset', { eci: pico.eci, rid }), [pico.eci, rid], noticesOf(pico, 'rulesets'));
  const tabs = Object.entries(VIEW_TITLES).map(([name, text]) => ({
    name,
    text,
    href: picoHref(pico.eci, ['rulesets', rid, name]),
  }));
  return (
    <Await loaded={loaded}>
      {(ruleset) => (
        <>
          <div class="ruleset-head row">
            <div class="ruleset-title">
              <h2 class="mono message-name clip">{rid}</h2>
              <p class="faint clip" title={ruleset.url}>
                {ruleset.bundled ? 'Ships with the engine' : `Installed ${when(ruleset.installedAt)}`}
                {hasUrl(ruleset) && ` from ${ruleset.url}`}
              </p>
            </div>
            {hasUrl(ruleset) && (
              <Button small icon={RefreshCw} onClick={() => flush(pico, ruleset.url)}>
                Flush
              </Button>
            )}
            {!ruleset.bundled && (
              <Button small icon={TextCursorInput} onClick={() => openDialog(<Rename pico={pico} rid={rid} />)}>
                Rename…
              </Button>
            )}
            <Button
              icon={FileDown}
              label="Download the source"
              onClick={() => download(`${rid}.krl`, ruleset.source)}
            />
            <Button icon={Trash2} label="Uninstall" onClick={() => uninstall(pico, ruleset)} />
          </div>
          <Tabs label="Views of this ruleset" current={view} tabs={tabs} />
          {ruleset.problem && <Callout tone="bad">{ruleset.problem}</Callout>}
          {view === 'source' && <Source pico={pico} ruleset={ruleset} onInstalled={loaded.replace} />}
          {view === 'docs' && <Docs pico={pico} ruleset={ruleset} />}
          {view === 'tests' && <Tests pico={pico} ruleset={ruleset} />}
          {view === 'versions' && <Versions pico={pico} ruleset={ruleset} />}
        </>
      )}
    </Await>
  );
}

export function RulesetsTab({ pico }: TabProps) {
  const [, , , rid = pico.rulesets.find(({ bundled }) => !bundled)?.rid ?? NEW, asked = ''] = route.value.path;
  const view = Object.hasOwn(VIEW_TITLES, asked) ? asked : 'source';
  const group = (title: string, bundled: boolean) => {
    const rulesets = pico.rulesets.filter((each) => each.bundled === bundled);
    return (
      <div hidden={rulesets.length === 0}>
        <span class="group-title">{title}</span>
        <ul>
          {rulesets.map((each) => (
            <ListLink key={each.rid} href={picoHref(pico.eci, ['rulesets', each.rid, view])} current={each.rid === rid}>
              {bundled ? <Package /> : <FileCode />}
              <span class="clip grow">{each.rid}</span>
              {each.problem && <Badge tone="bad">broken</Badge>}
              {editOf(pico, each.rid) && <Badge tone="warn">edited</Badge>}
            </ListLink>
          ))}
        </ul>
      </div>
    );
  };
  return (
    <div class="browser">
      <nav class="browser-list" aria-label="Rulesets">
        <ul>
          <ListLink href={picoHref(pico.eci, ['rulesets', NEW])} current={rid === NEW}>
            <FilePlus /> Write a ruleset
          </ListLink>
          <li>
            <button type="button" class="item" onClick={() => openDialog(<InstallByUrl pico={pico} />)}>
              <Link /> Install from a URL…
            </button>
          </li>
        </ul>
        {group('Installed', false)}
        {group('Bundled', true)}
      </nav>
      <div key={rid} class="ruleset">
        {rid === NEW ? (
          <>
            <div class="ruleset-head new">
              <h2>New ruleset</h2>
              <p class="faint">It is checked as you type. The doc comments become forms, docs and tools.</p>
            </div>
            <Source pico={pico} />
          </>
        ) : (
          <Installed pico={pico} rid={rid} view={view} />
        )}
      </div>
    </div>
  );
}
