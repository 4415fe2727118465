import { History } from 'lucide-preact';
import { Button } from '../../kit/button.tsx';
import { Diff } from '../../kit/diff.tsx';
import { Badge, ListLink, Section } from '../../kit/parts.tsx';
import { Await, Empty } from '../../kit/states.tsx';
import { when } from '../../lib/format.ts';
import { useLoad, useOnce } from '../../lib/hooks.ts';
import { type Output, op } from '../../lib/ops.ts';
import { param, picoHref } from '../../lib/router.ts';
import type { Pico } from '../tabs.ts';
import { announce, unlessItBreaks } from './install.tsx';
import type { Ruleset } from './source.tsx';

type Version = Output<'list_versions'>['versions'][number];

const short = (hash: string) => hash.slice(0, 8);

function Comparison({ pico, ruleset, version }: { pico: Pico; ruleset: Ruleset; version: Version }) {
  const subject = { eci: pico.eci, rid: ruleset.rid };
  const loaded = useOnce(
    () => op('diff_versions', { ...subject, from: version.hash, to: ruleset.hash }),
    [version.hash, ruleset.hash],
  );
  const revert = async () => {
    const request = { ...subject, hash: version.hash };
    const { breaks } = await op('revert_ruleset', { ...request, dryRun: true });
    await unlessItBreaks(breaks, 'Revert', async () => announce('Reverted', await op('revert_ruleset', request)));
  };
  const action = version.hash !== ruleset.hash && (
    <Button icon={History} onClick={revert}>
      Revert to this version
    </Button>
  );
  return (
    <Section
      title={`What changed since ${short(version.hash)}`}
      note="A revert changes the code and keeps the state."
      actions={action}
    >
      <Await loaded={loaded}>
        {({ diff }) =>
          diff ? <Diff label="Changes" diff={diff} /> : <p class="soft">Nothing: this is the source that runs.</p>
        }
      </Await>
    </Section>
  );
}

export function Versions({ pico, ruleset }: { pico: Pico; ruleset: Ruleset }) {
  const { rid, hash } = ruleset;
  return (
    <Await loaded={useLoad(() => op('list_versions', { eci: pico.eci, rid }), [hash])}>
      {({ versions }) => {
        const chosen =
          versions.find((each) => each.hash === param('hash')) ?? versions.find((each) => each.hash !== hash);
        if (!chosen) {
          return (
            <Empty icon={History} title="This is its only version">
              Each install keeps the one before, to compare with and to go back to.
            </Empty>
          );
        }
        return (
          <div class="browser versions">
            <nav class="browser-list" aria-label="Versions">
              <ol>
                {versions.map((each, index) => (
                  <ListLink
                    key={index}
                    href={picoHref(pico.eci, ['rulesets', rid, 'versions'], { hash: each.hash })}
                    current={each === chosen}
                  >
                    <span class="item-text">
                      <code>{short(each.hash)}</code>
                      <span class="faint">{when(each.installedAt)}</span>
                    </span>
                    {each.current && <Badge tone="good">running</Badge>}
                  </ListLink>
                ))}
              </ol>
            </nav>
            <div class="page" tabIndex={0}>
              <Comparison pico={pico} ruleset={ruleset} version={chosen} />
            </div>
          </div>
        );
      }}
    </Await>
  );
}
