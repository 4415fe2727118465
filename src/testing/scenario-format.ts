// What a scenario may hold. schema/scenario.schema.json is generated from this.
import { z } from 'zod';
import { jsonMap } from '../deploy/manifest-format.ts';
import { closedMap } from '../deploy/yaml-file.ts';
import type { Json } from '../json.ts';

const UNITS: [RegExp, number][] = [
  [/^(ms|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1_000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|weeks?)$/, 604_800_000],
];

/** Such as `90s`, `1h30m` or `2 days`. NaN for anything else. */
export function durationMs(text: string): number {
  const part = /(\d+(?:\.\d+)?)\s*([a-z]+)\s*/g;
  if (text.trim() === '' || text.trim().replace(part, '') !== '') return Number.NaN;
  const lengths = [...text.matchAll(part)].map(
    ([, count, unit = '']) => Number(count) * (UNITS.find(([name]) => name.test(unit))?.[1] ?? Number.NaN),
  );
  return Math.round(lengths.reduce((sum, length) => sum + length));
}

const text = (description: string) => z.string().min(1).describe(description);
const pico = text("The pico's path, or an ending that fits only it. Default: the root.").optional();

const answers = z
  .array(
    closedMap({
      call: text('Such as http:post. Default: any call.').optional(),
      url: text('A prefix of the URL. Default: any URL.').optional(),
      result: z.custom<Json>((value) => value !== undefined).describe('Such as {status_code: 200, content: ok}.'),
    }),
  )
  .describe('Results for outside calls. The first that fits is used, and a call that none fits fails the scenario.');

const DURATION = 'must be a time with its unit, such as 30s, 10m, 1h30m or 2d';

const step = closedMap({
  send: closedMap({
    pico,
    event: z
      .string()
      .regex(/^[^:\s]+:\S+$/, 'must be domain:name')
      .describe('Such as freezer:reading.'),
    attrs: jsonMap("The event's attributes.").optional(),
    channel: text("A channel's name or tag. Its policy then applies. Default: the owner sends it.").optional(),
    fails: text('The event must be refused or fault, with this text in its error or as its code.').optional(),
  })
    .optional()
    .describe('Sends an event, and waits until all that it set off is done.'),
  advance: z
    .custom<string>((value) => typeof value === 'string' && Number.isFinite(durationMs(value)), DURATION)
    .meta({ type: 'string', description: 'Moves the clock by this much, such as 10m. Timers fire on the way.' })
    .optional(),
  expect: closedMap({
    pico,
    rid: text('The ruleset whose globals and ent: variables the expression sees. Default: wrangler.').optional(),
    that: text("KRL that must be true. It also sees the last send's `directives`, and all `outsideCalls` so far."),
  }).optional(),
  answers: answers.optional(),
}).refine((given) => Object.keys(given).length === 1, 'must be exactly one of send, advance, expect and answers');

export const scenarioFormat = closedMap({
  $schema: z.string().optional(),
  name: text("Default: the file's name.").optional(),
  mesh: z.union([
    text('The manifest, from the folder of the scenario.'),
    z.array(z.string().min(1)).min(1).describe('Or several, which are applied in order.'),
    jsonMap('Or the manifest itself.'),
  ]),
  start: z.iso
    .datetime({ offset: true, error: 'must be a time with its zone, such as 2027-01-05T09:00:00Z' })
    .optional()
    .describe('What the clock shows at first. Default: 2030-01-01T00:00:00Z.'),
  answers: answers.optional(),
  coverage: z.number().min(0).max(100).optional().describe("The least percentage of the mesh's branches to take."),
  steps: z.array(step).min(1),
}).meta({ title: 'Scenario', description: 'A test of a whole mesh, for `engine test`.' });

export type Scenario = z.output<typeof scenarioFormat>;
export type Step = z.output<typeof step>;
