import { expect, test } from 'vitest';
import { CronTimes } from '../../src/util/cron.js';

function times(cron, zone, from, count) {
  const schedule = new CronTimes(cron, zone);
  let time = Date.parse(from);
  return Array.from({ length: count }, () => new Date((time = schedule.next(time))).toISOString().slice(5, 16));
}

test.each([
  ['a skipped time comes at the jump', '30 2 * * *', '2030-03-30T02:00Z', ['03-31T01:00', '04-01T00:30']],
  ['skipped times come once', '0,30 2,3 * * *', '2030-03-31T00:00Z', ['03-31T01:00', '03-31T01:30', '04-01T00:00']],
  ['a repeated time comes once', '30 2 * * *', '2030-10-26T02:00Z', ['10-27T00:30', '10-28T01:30']],
  ['it does not come in the second pass', '30 2 * * *', '2030-10-27T01:10Z', ['10-28T01:30']],
  ['an hourly one keeps its pace forward', '30 * * * *', '2030-03-31T00:00Z', ['03-31T00:30', '03-31T01:30']],
  ['and back', '@hourly', '2030-10-26T23:30Z', ['10-27T00:00', '10-27T01:00', '10-27T02:00']],
])('in Paris, %s', (_, cron, from, expected) => {
  expect(times(cron, 'Europe/Paris', from, expected.length)).toEqual(expected);
});

const STEP = 15 * 60_000;
const CHANGES = [
  ['America/New_York', '2030-03-10', '2030-11-03'],
  ['Australia/Lord_Howe', '2030-04-06', '2030-10-05'],
  ['America/Santiago', '2030-04-07', '2030-09-08'],
  ['Pacific/Chatham', '2030-04-06', '2030-09-28'],
];
const EXPRESSIONS = [
  ['*/15 * * * *', true, () => true],
  ['45 0-23 * * *', true, (local) => local.getUTCMinutes() === 45],
  ['0 * * * 0', true, (local) => local.getUTCMinutes() === 0 && local.getUTCDay() === 0],
  ['0 0 * * *', false, (local) => local.getUTCMinutes() === 0 && local.getUTCHours() === 0],
  ['*/15 1-3,23 * * *', false, (local) => [1, 2, 3, 23].includes(local.getUTCHours())],
  ['0 */2 * * *', false, (local) => local.getUTCMinutes() === 0 && local.getUTCHours() % 2 === 0],
];

test.each(CHANGES)('in %s the times are those of someone who watches the clock', (timeZone, ...days) => {
  const format = new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'short' });
  for (const day of days) {
    const instants = Array.from({ length: 4 * 72 }, (_, index) => Date.parse(day) + (index - 4 * 24) * STEP);
    const locals = instants.map((time) => Date.parse(`${format.format(time).replace(' ', 'T')}Z`));
    expect(locals.at(-1) - locals[0]).not.toBe(instants.at(-1) - instants[0]);
    for (const [cron, everyHour, matches] of EXPRESSIONS) {
      let reached = locals[0] - STEP;
      const expected = instants.filter((_, index) => {
        if (everyHour) return matches(new Date(locals[index]));
        let due = false;
        while (reached < locals[index]) due = matches(new Date((reached += STEP))) || due;
        return due;
      });
      const schedule = new CronTimes(cron, timeZone);
      const starts = instants.filter((time) => time < expected.at(-1));
      expect(
        starts.map((time) => schedule.next(time)),
        `${cron} on ${day}`,
      ).toEqual(starts.map((time) => expected.find((each) => each > time)));
    }
  }
});

test('the latest time is found across a long gap', () => {
  const schedule = new CronTimes('*/5 * * * * *', 'Asia/Kolkata');
  expect(schedule.latest(Date.UTC(2020, 0), Date.UTC(2030, 0) + 9999)).toBe(Date.UTC(2030, 0) + 5000);
});
