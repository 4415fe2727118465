// The pages that a pico's rulesets serve: shared functions tagged `@view`.
import { AppWindow, RefreshCw } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Button } from '../kit/button.tsx';
import { ListLink } from '../kit/parts.tsx';
import { Await, Empty } from '../kit/states.tsx';
import { useOnce } from '../lib/hooks.ts';
import { op } from '../lib/ops.ts';
import { picoHref, route } from '../lib/router.ts';
import type { Pico, TabProps } from './tabs.ts';

export function useViews(pico: Pico) {
  return useOnce(async () => {
    const { queries } = await op('pico_schema', { eci: pico.eci });
    return queries.flatMap(({ rid, name, view }) => (view ? { rid, name, title: view.title } : []));
  }, [pico.eci, pico.rulesets.map(({ hash }) => hash).join()]);
}

export function PagesTab({ pico }: TabProps) {
  const [, , , rid, name] = route.value.path;
  const [reloads, setReloads] = useState(0);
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
        const url = `c/${pico.eci}/query/${encodeURIComponent(open.rid)}/${encodeURIComponent(open.name)}.html`;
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
              <Button small icon={RefreshCw} onClick={() => setReloads(reloads + 1)}>
                Load it again
              </Button>
            </nav>
            {/* Without allow-same-origin, its scripts cannot act as the owner. */}
            <iframe
              key={[url, reloads, route.value.visit].join()}
              class="view-page"
              title={open.title}
              src={url}
              sandbox="allow-scripts allow-forms"
            />
          </div>
        );
      }}
    </Await>
  );
}
