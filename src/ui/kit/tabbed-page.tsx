import type { ComponentChildren, FunctionComponent } from 'preact';
import { useTitle } from '../lib/hooks.ts';
import { href, route } from '../lib/router.ts';
import { Tabs } from './parts.tsx';

interface Tab {
  name: string;
  title: string;
  badge?: ComponentChildren;
  View: FunctionComponent;
  /** The view scrolls its own parts, as a list beside what was picked does. */
  fills?: boolean;
}

/** A page about the whole mesh, whose tabs are the second part of the address. */
export function TabbedPage({ title, tabs }: { title: string; tabs: [Tab, ...Tab[]] }) {
  const [page = '', asked] = route.value.path;
  const open = tabs.find(({ name }) => name === asked) ?? tabs[0];
  useTitle(`${title} · ${open.title}`);
  return (
    <>
      <div class="page-head pico-head row">
        <h1>{title}</h1>
      </div>
      <Tabs
        label={title}
        current={open.name}
        tabs={tabs.map(({ name, title, badge }) => ({ name, href: href([page, name]), text: [title, badge] }))}
      />
      {open.fills ? (
        <open.View />
      ) : (
        <div class="page" tabIndex={0}>
          <open.View />
        </div>
      )}
    </>
  );
}
