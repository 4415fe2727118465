import { FlaskConical, RefreshCw } from 'lucide-preact';
import { Sentence } from '../../editor/code.tsx';
import { Button } from '../../kit/button.tsx';
import { Badge, Part, Rows, Section } from '../../kit/parts.tsx';
import { Await, Empty, Problem } from '../../kit/states.tsx';
import { useOnce } from '../../lib/hooks.ts';
import { type Output, op } from '../../lib/ops.ts';
import { type Pico, sourceHref } from '../tabs.ts';
import { editOf } from './edits.ts';
import type { Ruleset } from './source.tsx';

type Suite = Output<'run_tests'>['rulesets'][number];
type Covered = NonNullable<Suite['coverage']>['rules'];

const TONES = { passed: 'good', failed: 'bad', skipped: 'plain' } as const;

function Coverage({
  title,
  covered,
  lineHref,
}: {
  title: string;
  covered: Covered;
  lineHref: (line: number) => string;
}) {
  return (
    <Part title={`${title}: ${covered.covered} of ${covered.total}`}>
      <meter aria-label={title} value={covered.covered} max={covered.total} />
      <ul>
        {covered.missed.map(({ line, label }, index) => (
          <li key={index} class="row">
            <span class="grow soft">
              Missed: <Sentence text={label} />
            </span>
            <a href={lineHref(line)}>line {line}</a>
          </li>
        ))}
      </ul>
    </Part>
  );
}

function Results({
  suite: { error, tests, coverage },
  lineHref,
}: {
  suite: Suite;
  lineHref: (line: number) => string;
}) {
  if (error !== undefined) return <Problem error={{ error, code: 'install_failed' }} />;
  if (tests.length === 0) {
    return (
      <Empty icon={FlaskConical} title="No examples to run">
        Each <code>@example</code> is a test, and an <code>@expect</code> line after it says what must then be true.
      </Empty>
    );
  }
  return (
    <>
      <Rows items={tests}>
        {({ target, name, line, status, message }) => (
          <div class="stack tight">
            <div class="row">
              <Badge tone={TONES[status]}>{status}</Badge>
              <code>{target}</code>
              <span class="grow soft">{name}</span>
              <a class="faint" href={lineHref(line)}>
                line {line}
              </a>
            </div>
            {message && <pre class="krl evidence">{message}</pre>}
          </div>
        )}
      </Rows>
      {coverage && (
        <div class="columns">
          <Coverage title="Rules fired" covered={coverage.rules} lineHref={lineHref} />
          <Coverage title="Branches taken" covered={coverage.branches} lineHref={lineHref} />
        </div>
      )}
    </>
  );
}

export function Tests({ pico, ruleset: { rid, hash, config } }: { pico: Pico; ruleset: Ruleset }) {
  const source = editOf(pico, rid)?.source;
  const subject = source === undefined ? { rid } : { source, config };
  const loaded = useOnce(() => op('run_tests', { eci: pico.eci, ...subject }), [hash, source]);
  const { passed, failed, skipped } = loaded.data ?? {};
  const title = loaded.data
    ? `${passed} passed, ${failed} failed${skipped ? `, ${skipped} skipped` : ''}`
    : 'Running the examples…';
  const note = `The examples of ${source === undefined ? 'the installed source' : 'your edits'}, run in a throw-away engine. This pico is not touched.`;
  const again = (
    <Button icon={RefreshCw} onClick={() => op('run_tests', { eci: pico.eci, ...subject }).then(loaded.replace)}>
      Run again
    </Button>
  );
  return (
    <div class="page">
      <Section title={title} note={note} actions={again}>
        <Await loaded={loaded}>
          {({ rulesets: [suite] }) =>
            suite && (
              <Results suite={suite} lineHref={(line) => sourceHref(pico.eci, rid, line, source !== undefined)} />
            )
          }
        </Await>
      </Section>
    </div>
  );
}
