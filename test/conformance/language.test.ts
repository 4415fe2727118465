import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, test } from 'vitest';
import type { Json, JsonMap } from '../../src/json.ts';
import { tempFolder } from '../support/cleanup.ts';
import { FakeClock, Refusal, startTestEngine, type TestEngine, type TestPico } from '../support/engine.ts';
import { expressionCases, type Step, scenarios, withoutNullEntries } from './cases.ts';

let engine: TestEngine;
let folder: string;
let files = 0;

beforeAll(async () => {
  folder = tempFolder();
  engine = await startTestEngine({ clock: new FakeClock(), rulesetRoots: [folder] });
});

function urlOf(source: string): string {
  const file = join(folder, `${files++}.krl`);
  writeFileSync(file, source);
  return pathToFileURL(file).href;
}

function install(pico: TestPico, source: string, config?: JsonMap) {
  return pico.event('wrangler:install_ruleset_request', { url: urlOf(source), config });
}

type Outcome = Pick<Step, 'value' | 'directives' | 'error'>;

/** A refusal counts as the recorded `error`, unless it is the engine's own failure. */
async function expectOutcome(label: string, { value, directives, error }: Outcome, run: () => Promise<Outcome>) {
  let detail = '';
  const actual = await run().catch((refusal) => {
    if (!(refusal instanceof Refusal) || ['internal_error', 'runtime_error'].includes(refusal.code)) throw refusal;
    detail = refusal.message;
    return { error: true };
  });
  const expected = { value, directives, error } as JsonMap;
  expect(withoutNullEntries(actual as JsonMap), `${label} ${detail}`).toEqual(withoutNullEntries(expected));
}

describe('expressions', () => {
  test.each(expressionCases())('$id', ({ expr, ...expected }) =>
    expectOutcome(expr, expected, async () => {
      // The array keeps a null or an `error` key from being taken for anything else.
      const source = `ruleset expression { meta { shares result__ } global { result__ = function() { [(\n${expr}\n)] } } }`;
      await engine.engine.install(engine.root.id, { url: urlOf(source) }).catch((error) => {
        throw new Refusal(400, error.toJSON());
      });
      const [value] = await engine.root.query('expression', 'result__');
      return { value };
    }),
  );
});

async function runStep(pico: TestPico, step: Step): Promise<Outcome> {
  if (step.event) {
    const { directives } = await pico.event(step.event, step.attrs);
    return { directives: directives.map(({ name, options }: JsonMap): Json => ({ name: name!, options: options! })) };
  }
  if (step.query) return { value: await pico.query(...(step.query.split('/') as [string, string]), step.args) };
  if (step.install) await install(pico, step.install.join('\n'), step.config);
  else if (step.uninstall) await pico.event('wrangler:uninstall_ruleset_request', { rid: step.uninstall });
  else await engine.advance(step.sleep!);
  return {};
}

describe('rules', () => {
  test.each(scenarios())('$id', async ({ rulesets, steps }) => {
    const pico = await engine.pico();
    for (const lines of rulesets) await install(pico, lines.join('\n'));
    for (const [index, step] of steps.entries())
      await expectOutcome(`step ${index + 1}`, step, () => runStep(pico, step));
  });
});
