// What the owner's open tab shows, and taking it somewhere.
import { z } from 'zod';
import { homeMesh } from '../../auth/meshes.ts';
import { PicoError } from '../../errors.ts';
import { nearest } from '../../nearest.ts';
import type { OperationContext } from '../context.ts';
import { defineOperation } from '../define.ts';
import { picoEci, text } from '../fields.ts';
import { OpenTabs } from './open-tabs.ts';

const TABS = ['testing', 'rulesets', 'channels', 'relationships', 'logs', 'about', 'pages'];

const screen = z.object({
  address: z.string().max(4000).describe("The view's address in the UI."),
  title: z.string().max(4000),
  text: z.string().max(100_000).describe('An indented outline of headings, text, fields, links and buttons.'),
});

const showScreen = ({ address, text }: z.output<typeof screen>) => `${address}\n\n${text}`;

/** Every name that `view` may give for this pico, with the rest of its address. The first of a name counts. */
function* placesIn({ engine, pico }: OperationContext): Generator<[name: string, rest: string]> {
  const rulesets = engine
    .rulesets(pico.id)
    .toSorted((a, b) => Number(a.compiled?.bundled) - Number(b.compiled?.bundled));
  for (const { rid, source, compiled } of rulesets) {
    const ruleset = encodeURIComponent(rid);
    yield [rid, `rulesets/${ruleset}/source`];
    for (const { kind, name, start } of compiled?.outline.definitions ?? []) {
      const view = kind === 'function' ? compiled?.schema?.queries.find((each) => each.name === name)?.view : undefined;
      const at = kind === 'rule' ? `rule=${name}` : `line=${source.slice(0, start).split('\n').length}`;
      const rest = view ? `pages/${ruleset}/${name}` : `rulesets/${ruleset}/source?${at}`;
      for (const each of [name, `${rid}/${name}`, view?.title, view?.path]) if (each) yield [each, rest];
    }
  }
  for (const { id } of engine.channels(pico.id)) yield [id, `channels/${id}`];
  for (const { txnId } of engine.log(pico.id, { limit: engine.settings.limits.logEntries }))
    yield [txnId, `logs?txn=${txnId}`];
}

function restOf(view: string, context: OperationContext): string {
  const [tab = ''] = view.split(/[/?]/);
  if (TABS.includes(tab.toLowerCase())) return tab.toLowerCase() + view.slice(tab.length);
  const places = [...placesIn(context)];
  const wanted = view.replace(/^(rule|function|log|txn|page|@?view)[:= ]\s*/, '');
  const found = places.find(([name]) => name === wanted);
  if (found) return found[1];
  const meant = nearest(wanted, [...TABS, ...places.map(([name]) => name)]);
  const advice = meant
    ? `Did you mean ${meant}?`
    : `Give a tab (${TABS.join(', ')}), a rid, a rule, a function or a txnId.`;
  throw new PicoError(
    'notFound',
    'unknown_view',
    `"${context.pico.name}" has nothing named "${view}" to show. ${advice}`,
  );
}

const readScreen = defineOperation({
  name: 'read_screen',
  description: "Read what the owner's open browser tab of the UI shows, as an outline. Secrets are masked.",
  effect: 'read',
  input: {},
  output: screen,
  show: showScreen,
  run: (_, { engine, owner }) => OpenTabs.of(engine).ask(homeMesh(engine, owner)),
});

const show = defineOperation({
  name: 'show',
  description:
    "Take the owner's open browser tab of the UI to a pico, rule, log entry or @view page. Gives what the screen then shows.",
  effect: 'write',
  idempotent: true,
  input: {
    eci: picoEci,
    view: text(
      `A tab (${TABS.join(', ')}), a rid, a rule or function (name or rid/name), a @view page, a channel, or a log entry's txnId. Default: testing.`,
    ).optional(),
  },
  positional: ['eci', 'view'],
  output: screen,
  show: showScreen,
  run({ view = 'testing' }, context) {
    const { engine, owner, pico } = context;
    // The internal token may work on every mesh, but another person's screen is not the operator's to steer.
    if (pico.meshId !== homeMesh(engine, owner)) {
      throw new PicoError(
        'forbidden',
        'other_mesh',
        'That pico is in another mesh, and only its own owner can be shown it.',
      );
    }
    return OpenTabs.of(engine).ask(pico.meshId, `#/pico/${pico.uiEci}/${restOf(view, context)}`);
  },
});

const tellScreen = defineOperation({
  name: 'tell_screen',
  description: "A browser tab's answer to read_screen or show; without one, its word that it has the focus.",
  effect: 'write',
  listing: 'hidden',
  input: {
    tab: text('The id with which it opened its live stream.'),
    answer: screen.extend({ id: z.string() }).optional().describe("What it shows, with the request's id."),
  },
  output: z.object({}),
  run({ tab, answer }, { engine, owner }) {
    const [tabs, meshId] = [OpenTabs.of(engine), homeMesh(engine, owner)];
    if (!answer) tabs.focus(meshId, tab);
    else tabs.answer(meshId, answer.id, { address: answer.address, title: answer.title, text: answer.text });
    return {};
  },
});

export const screenOperations = [readScreen, show, tellScreen];
