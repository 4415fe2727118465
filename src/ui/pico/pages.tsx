// The pages that a pico's rulesets serve: shared functions tagged `@view`.
import { AppWindow } from 'lucide-preact';
import { ListLink } from '../kit/parts.tsx';
import { Await, Empty } from '../kit/states.tsx';
import { useOnce } from '../lib/hooks.ts';
import { useNotices } from '../lib/live.ts';
import { op } from '../lib/ops.ts';
import { picoHref, route } from '../lib/router.ts';
import type { Pico, TabProps } from './tabs.ts';

export function useViews(pico: Pico) {
  return useOnce(async () => {
    const { queries } = await op('pico_schema', { eci: pico.eci });
    return queries.flatMap(({ rid, name, view }) => (view ? { rid, name, title: view.title } : []));
  }, [pico.eci, pico.rulesets.map(({ hash }) => hash).join()]);
}

function Page({ pico, rid, name, title }: TabProps & { rid: string; name: string; title: string }) {
  // The function may call outside, so it runs again when the pico's state changes and not at each pulse.
  const loaded = useOnce(() => op('query', { eci: pico.eci, rid, name }), [rid, name, route.value.visit]);
  useNotices((notice) => notice.picoId === pico.id && (notice.type !== 'log' || notice.entry.wrote) && loaded.reload());
  // A ruleset wrote this markup, so it gets an origin of its own and no scripts.
  return (
    <Await loaded={loaded}>
      {({ result }) => (
        <iframe
          class="view-page"
          title={title}
          sandbox=""
          srcdoc={typeof result === 'string' ? result : JSON.stringify(result)}
        />
      )}
    </Await>
  );
}

export function PagesTab({ pico }: TabProps) {
  const [, , , rid, name] = route.value.path;
  return (
    <Await loaded={useViews(pico)}>
      {(views) => {
        const open = rid ? views.find((each) => each.rid === rid && each.name === name) : views[0];
        if (!open) {
          return (
            <Empty icon={AppWindow} title="There is no such page">
              A shared function that gives HTML becomes one with <code>@view "Title"</code> in its doc comment.
            </Empty>
          );
        }
        return (
          <div class="browser">
            <nav class="browser-list" aria-label="Pages">
              <ul>
                {views.map((each) => (
                  <ListLink
                    key={`${each.rid}/${each.name}`}
                    href={picoHref(pico.eci, ['pages', each.rid, each.name])}
                    current={each === open}
                  >
                    <AppWindow /> <span class="clip">{each.title}</span>
                  </ListLink>
                ))}
              </ul>
            </nav>
            <Page pico={pico} {...open} />
          </div>
        );
      }}
    </Await>
  );
}
