import { BookOpen } from 'lucide-preact';
import { Await, Empty } from '../../kit/states.tsx';
import { useOnce } from '../../lib/hooks.ts';
import { op } from '../../lib/ops.ts';
import type { Pico } from '../tabs.ts';
import type { Ruleset } from './source.tsx';

/** The page's own anchors would be taken for routes, so they scroll instead. */
function followAnchor(event: MouseEvent & { currentTarget: HTMLElement }): void {
  const href = event.target instanceof Element ? event.target.closest('a')?.getAttribute('href') : undefined;
  if (!href?.startsWith('#') || href.startsWith('#/')) return;
  event.preventDefault();
  event.currentTarget.querySelector(`#${CSS.escape(decodeURIComponent(href.slice(1)))}`)?.scrollIntoView();
}

function Page({ pico, ruleset: { rid, hash } }: { pico: Pico; ruleset: Ruleset }) {
  const loaded = useOnce(() => op('ruleset_page', { eci: pico.eci, rid }), [pico.eci, rid, hash]);
  // The generator escapes everything that an author wrote. This is the UI's only markup from outside.
  return (
    <div class="page" tabIndex={0}>
      <Await loaded={loaded}>
        {({ html }) => (
          <article class="docs" aria-label="Docs" onClick={followAnchor} dangerouslySetInnerHTML={{ __html: html }} />
        )}
      </Await>
    </div>
  );
}

export function Docs({ pico, ruleset }: { pico: Pico; ruleset: Ruleset }) {
  if (ruleset.annotated) return <Page pico={pico} ruleset={ruleset} />;
  return (
    <Empty icon={BookOpen} title="This ruleset has no annotations">
      A <code>/** comment */</code> above a rule or shared function gives it docs, a typed form and an MCP tool.{' '}
      <code>krl-check --fix</code> writes the skeletons.
    </Empty>
  );
}
