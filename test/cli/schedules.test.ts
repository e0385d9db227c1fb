/** Schedules from the outside: real processes, the command line, the admin API and the metrics. */
import { expect } from 'vitest';
import { openStore } from '../../src/store/index.js';
import { adminServer, keyOf } from '../server/admin/harness.js';
import { postgresForSuite, POSTGRES } from '../support/postgres.js';
import { test } from '../support/process.js';
import { requires } from '../support/requires.js';

const workflow = (fields) => `name: ticker\nschedules:\n  - { id: tick, ${fields} }\nsteps:\n  - sleep: 1ms\n`;

async function survivesKills(workspace, db) {
  workspace.write('ticker.yaml', workflow(`cron: '* * * * * *', overlap: allow`));
  const nodes = await Promise.all([1, 2, 3].map(() => workspace.serve(['ticker.yaml', '--db', db])));
  const store = await openStore(db, { readOnly: true });
  async function firings() {
    const { tasks } = await store.list({ agent: 'ticker', owner: 'schedule', limit: 1000 });
    const logs = await Promise.all(tasks.map(({ id }) => store.read(id, { through: 1 })));
    return logs.map(([{ entry }]) => Date.parse(entry.message.metadata.scheduledAt) / 1000).sort((a, b) => a - b);
  }
  const from = Math.ceil(Date.now() / 1000);
  for (const node of nodes) {
    const second = Math.ceil(Date.now() / 1000);
    await expect.poll(async () => (await firings()).at(-1)).toBeGreaterThanOrEqual(second);
    await node.kill();
  }
  const all = await firings().finally(() => store.close());
  expect(new Set(all).size).toBe(all.length);
  const since = all.filter((second) => second >= from);
  expect(since).toEqual(since.map((_, index) => from + index));
}

test('three processes on SQLite fire each second once, as they are killed', ({ workspace }) =>
  survivesKills(workspace, workspace.path('baton.db')));

requires(POSTGRES)('on PostgreSQL', () => {
  const postgres = postgresForSuite();
  test('three processes fire each second once, as they are killed', async ({ workspace }) =>
    survivesKills(workspace, await postgres.createDatabase()));
});

test('a wrong expression and time zone stop the start and the check, by name', async ({ workspace }) => {
  workspace.write('bad.yaml', workflow(`cron: '0 25 * * *', timezone: Paris`));
  for (const { code, stderr } of await Promise.all(
    ['check', 'serve'].map((each) => workspace.run([each, 'bad.yaml'])),
  )) {
    expect(code).toBe(1);
    expect(stderr).toMatch(/bad.yaml:3: .*"0 25 \* \* \*" is not valid/);
    expect(stderr).toMatch(/bad.yaml:3: .*"Paris" is not a time zone/);
  }
});

test('a cron expression that YAML misreads gets advice', async ({ workspace }) => {
  workspace.write('bad.yaml', workflow('cron: */5 * * * *'));
  expect((await workspace.run(['check', 'bad.yaml'])).stderr).toContain(
    'bad.yaml:3: put the cron expression in quotes',
  );
});

test('an operator sees a schedule and fires it, on the store and through a server', async ({ workspace }) => {
  const schedules = [{ id: 'leap', cron: '0 0 29 2 *', content: { n: 1 }, overlap: 'allow' }];
  const { url, db, as, metricsUrl } = await adminServer(
    { run: (task) => task.data, schedules },
    { metrics: { port: 0 } },
  );
  const admin = (...args) => workspace.run(['admin', 'schedules', ...args]);
  expect((await as('reading', '/admin/v1/schedules/leap/fire', {})).status).toBe(403);
  expect((await admin('--fire', 'leap', '--db', db)).stdout).toMatch(/^Fired, as the task \S+\.\n$/);
  const remote = await admin('--fire', 'leap', '--url', url, '--api-key', keyOf('admin'), '-o', 'json');
  const { id } = JSON.parse(remote.stdout);

  const listed = async () => (await as('reading', '/admin/v1/schedules')).json.items[0];
  await expect.poll(listed).toMatchObject({ last: { taskId: id, state: 'completed' } });
  expect((await admin('--db', db)).stdout).toMatch(
    new RegExp(`subject +leap .* completed +${id} +\\d+-02-29T00:00:00Z`),
  );
  const { last, nextAt } = await listed();
  const metrics = await (await fetch(metricsUrl)).text();
  for (const [name, time] of Object.entries({ last: last.at, next: nextAt })) {
    const series = `baton_schedule_${name}_timestamp_seconds{agent="subject",schedule="leap"}`;
    expect(metrics).toContain(`${series} ${Date.parse(time) / 1000}\n`);
  }
  expect((await as('reading', '/admin/v1/audit')).json.items).toMatchObject([
    { operator: 'key:admin', action: 'fire', input: { schedule: 'leap' }, changed: 1 },
    { action: 'fire', changed: 1 },
  ]);
});
