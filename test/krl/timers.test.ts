// When timers are due, in a time zone that changes its clocks. The times are those that pico-engine 1.4 gives.
import { afterAll, expect, test, vi } from 'vitest';
import { nextTick } from '../../src/engine/state/cron.ts';
import { FakeClock, startTestEngine } from '../support/engine.ts';

vi.stubEnv('TZ', 'America/New_York');
afterAll(() => void vi.unstubAllEnvs());

test.each([
  ['0 0 1-31 * MON', '2027-01-05T12:00-05:00', ['01-11T05:00', '01-18T05:00']],
  ['0 0 */1 * MON', '2027-01-05T12:00-05:00', ['01-11T05:00', '01-18T05:00']],
  ['0 0 15 * 1-7', '2027-01-05T12:00-05:00', ['01-15T05:00', '02-15T05:00']],
  ['0 0 15 * MON', '2027-01-05T12:00-05:00', ['01-11T05:00', '01-15T05:00', '01-18T05:00']],
  ['* * * *', '2027-01-05T12:00-05:00', ['01-05T17:01', '01-05T17:02']],
  ['9 * * MON', '2027-01-05T12:00-05:00', ['01-11T14:00', '01-11T14:01']],
  ['0 9 * * *', '2027-03-13T00:00-05:00', ['03-13T14:00', '03-14T13:00']],
  ['30 2 * * *', '2027-03-13T12:00-05:00', ['03-14T07:30', '03-15T06:30']],
  ['0,30 2 * * *', '2027-03-13T12:00-05:00', ['03-14T07:00', '03-14T07:30', '03-15T06:00']],
  ['30 * * * *', '2027-03-14T01:00-05:00', ['03-14T06:30', '03-14T07:30', '03-14T08:30']],
  ['30 1 * * *', '2027-11-07T00:00-04:00', ['11-07T05:30', '11-08T06:30']],
  ['30 * * * *', '2027-11-07T01:00-04:00', ['11-07T05:30', '11-07T06:30', '11-07T07:30']],
  ['@daily', '2027-01-05T12:00-05:00', ['01-06T05:00']],
])('%s after %s', (timespec, start, expected) => {
  let now = Date.parse(start);
  const ticks = expected.map(() => new Date((now = nextTick(timespec, now))).toISOString().slice(5, 16));
  expect(ticks).toEqual(expected);
});

test.each(['', '5', 'every day', '61 * * * *', '* * * * * * *', '0 0 30 2 *', '2027-01-05T10:00:00 x'])(
  'the cron text %j is refused',
  (timespec) => expect(() => nextTick(timespec, 0)).toThrow(/Give five cron fields/),
);

test('`at` reads a time of day without an offset as local, and a date alone as UTC', async () => {
  const engine = await startTestEngine({ clock: new FakeClock('2027-01-01T00:00Z') });
  const pico = await engine.pico(
    `ruleset r { rule r { select when a b always { schedule a event "c" at event:attrs{"at"} } } }`,
  );
  const given = [
    '2027-01-05T10:00:00',
    '2027-01-05 10:00',
    '2027-07-05T10:00:00.000',
    '2027-01-05T10:00:00Z',
    '2027-01-05T10:00+01:00',
    '2027-01-05',
  ];
  for (const at of given) await pico.event('a:b', { at });
  const times = engine.engine.timers(pico.id).map(({ dueAt }) => dueAt);
  const ascending = (a: number, b: number) => a - b;
  expect(times.sort(ascending)).toEqual(given.map((text) => new Date(text).getTime()).sort(ascending));
  expect(times).toContain(Date.parse('2027-01-05T15:00Z'));
});
