/** Dates are ISO 8601 text or epoch milliseconds going in, and UTC text coming out. */
import type { DurationLikeObject } from 'luxon';
import { libraryOnUse } from '../../library-on-use.ts';
import type { Host, Value } from '../runtime/types.ts';
import type { Operator } from '../stdlib/define.ts';
import { describe, isMap, meteredNum, plainMap, reserveText, truthy, valueError } from '../values/index.ts';

const luxon = libraryOnUse<typeof import('luxon')>('luxon');
const strftime = libraryOnUse<(format: string, date: Date) => string>('strftime');

/** `system` is the engine's time zone. */
type Zone = 'utc' | 'system';

const MAX_DATE_LENGTH = 64;
const LATEST_MS = 8.64e15;
/** `%c` gives the most text for each character of a format. */
const MAX_TEXT_PER_FORMAT_CHARACTER = 32;
/** Formatting cannot pause. */
const MAX_FORMAT_LENGTH = 50_000;
const DATE_FUEL = 20;
const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

type Span = Required<Pick<DurationLikeObject, 'months' | 'days' | 'milliseconds'>>;

const UNITS = new Map<string, [keyof Span, number]>();
for (const [name, short, field, size] of [
  ['year', 'y', 'months', 12],
  ['quarter', 'Q', 'months', 3],
  ['month', 'M', 'months', 1],
  ['week', 'w', 'days', 7],
  ['day', 'd', 'days', 1],
  ['hour', 'h', 'milliseconds', HOUR_MS],
  ['minute', 'm', 'milliseconds', 60_000],
  ['second', 's', 'milliseconds', 1_000],
  ['millisecond', 'ms', 'milliseconds', 1],
] as const)
  for (const spelling of [name, `${name}s`, short]) UNITS.set(spelling, [field, size]);

/** Epoch milliseconds, or NaN. `zone` applies to text without an offset. */
function read(host: Host, value: Value, zone: Zone): number {
  host.meter.spend(DATE_FUEL);
  if (typeof value === 'number') return Math.abs(value) <= LATEST_MS ? Math.trunc(value) : Number.NaN;
  if (typeof value !== 'string' || value.length > MAX_DATE_LENGTH) return Number.NaN;
  if (/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/.test(value)) {
    // The form this module writes. `Date.parse` is quick, but rolls February 30 into March.
    const ms = Date.parse(value);
    if (new Date(ms).getUTCDate() === Number(value.slice(8, 10))) return ms;
  }
  const text = value
    .trim()
    .replace(/(?<=\d) (?=\d)/, 'T')
    .replace(/ (?=Z$)/, '');
  const looksLikeTime = /^T\d|^\d\d:\d\d|^\d{4,6}(?:[.,]\d+)?Z$/.test(text);
  const ms = looksLikeTime ? Number.NaN : luxon().DateTime.fromISO(text, { zone }).toMillis();
  if (!Number.isNaN(ms)) return ms;
  // Luxon would take today from the system's clock, not the engine's.
  const today = luxon().DateTime.fromMillis(host.now(), { zone }).toISODate();
  return luxon()
    .DateTime.fromISO(`${today}T${text.replace(/^T/, '')}`, { zone })
    .toMillis();
}

function needInstant(host: Host, value: Value, zone: Zone, user: string): number {
  const ms = read(host, value, zone);
  if (!Number.isNaN(ms)) return ms;
  const got = typeof value === 'string' ? 'a String that is not such a date' : describe(value);
  throw valueError(
    `${user} needs an ISO 8601 date such as "2021-03-04T05:06:07Z", or epoch milliseconds, but got ${got}.`,
  );
}

const PROSE_DATES = [
  /^(?:\w{3,9},? )?(?:\d\d? [a-z]{3,9}|[a-z]{3,9} \d\d?),? \d{4}/i,
  /^(?:\d{4}\/\d\d?\/\d|\d\d?\/\d\d?\/\d{4})/,
];

/** The time of `schedule … at`, in epoch milliseconds. It also takes other forms JavaScript reads, like an HTTP date. */
export function parseInstant(host: Host, value: Value): number {
  const isProse =
    typeof value === 'string' && value.length <= MAX_DATE_LENGTH && PROSE_DATES.some((form) => form.test(value));
  const ms = isProse ? Date.parse(value) : Number.NaN;
  // As in JavaScript, and so in pico-engine: a date alone is UTC, and a time of day without an offset is local.
  const zone = typeof value === 'string' && /:|T\d/.test(value) ? 'system' : 'utc';
  return Number.isNaN(ms) ? needInstant(host, value, zone, '`schedule … at`') : ms;
}

function iso(ms: number): string {
  if (!(Math.abs(ms) <= LATEST_MS)) throw valueError('The date is too far in the past or the future.');
  return new Date(ms).toISOString();
}

function spanOf(host: Host, spec: Value): Span {
  if (!isMap(spec)) throw valueError(`time:add() needs a Map such as {"days": 1}, but got ${describe(spec)}.`);
  const span = { months: 0, days: 0, milliseconds: 0 };
  for (const [key, amount] of Object.entries(plainMap(spec))) {
    const unit = UNITS.get(key) ?? UNITS.get(key.toLowerCase());
    if (unit) span[unit[0]] += unit[1] * (meteredNum(host.meter, amount) ?? 0);
    host.meter.spend(1);
  }
  return span;
}

/** Halves go away from zero, so adding and subtracting undo each other. */
function whole(amount: number): number {
  return Math.sign(amount) * Math.round(Math.abs(amount));
}

function plusMonths(ms: number, months: number): number {
  if (months === 0) return ms;
  return Number.isFinite(months)
    ? luxon().DateTime.fromMillis(ms, { zone: 'utc' }).plus({ months }).toMillis()
    : Number.NaN;
}

export const timeModule = {
  now(host, options) {
    if (truthy(options) && !isMap(options))
      throw valueError(`time:now() takes nothing or a Map of options, but got ${describe(options)}.`);
    return iso(host.now());
  },

  new: (host, date) => iso(needInstant(host, date, 'utc', 'time:new()')),

  add(host, date, spec) {
    const ms = needInstant(host, date, 'utc', 'time:add()');
    const { months, days, milliseconds } = spanOf(host, spec);
    return iso(plusMonths(ms, whole(months)) + whole(days) * DAY_MS + milliseconds);
  },

  strftime(host, date, format) {
    const ms = needInstant(host, date, 'system', 'time:strftime()');
    if (typeof format !== 'string' || format === '')
      throw valueError(
        `time:strftime() needs a format such as "%F %T", but got ${format === '' ? 'an empty String' : describe(format)}.`,
      );
    if (format.length > MAX_FORMAT_LENGTH)
      throw valueError(`time:strftime() takes a format of at most ${MAX_FORMAT_LENGTH} characters.`);
    reserveText(host.meter, format.length * MAX_TEXT_PER_FORMAT_CHARACTER);
    return strftime()(format, new Date(ms));
  },
} satisfies Record<string, Operator>;
