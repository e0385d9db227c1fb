/** The admin API's searches on a full store, each checked against a plain query. */
import { deepStrictEqual, ok } from 'node:assert';
import { join } from 'node:path';
import { median, row, scaledCount } from '../rows.js';
import { repeat, timeOf, type BenchOptions, type Row } from '../scenario.js';
import { START, STEP_MS, withSearchStore, type Query } from '../search-store.js';
import { BATON, withFolder, withServer } from '../server-processes.js';
import { withPostgres } from '../services.js';

const MANY = 1_000_000;
const PAGE_SIZE = 50;
const GOAL = { goal: { under: 100 } };

type Search = [name: string, parameters: string, condition: string];

export async function search(benchOptions: BenchOptions): Promise<Row[]> {
  return [
    ...(await withFolder((folder) => measure('SQLite', join(folder, 'full.db'), benchOptions))),
    ...(await withPostgres(async (server) => measure('PostgreSQL', await server.createDatabase(), benchOptions))),
  ];
}

function measure(database: string, db: string, benchOptions: BenchOptions): Promise<Row[]> {
  const { count, text } = scaledCount(MANY, benchOptions);
  return withSearchStore(db, count, (query) =>
    withServer({ ...BATON, db }, async ({ url }) => {
      /** The first request is not timed. It brings pages into the cache that a virtual machine may have dropped. */
      async function time<Item>(name: string, path: string, check: (items: Item[]) => void): Promise<number[]> {
        const get = async (): Promise<void> => {
          const response = await fetch(new URL(`/admin/v1/${path}`, url));
          ok(response.ok, `${path} answered ${response.status}.`);
          check(((await response.json()) as { items: Item[] }).items);
        };
        await get();
        const times = await repeat(benchOptions.rounds, () => timeOf(get));
        console.error(`  ${database}, ${name}: ${median(times).toFixed(0)} ms`);
        return times;
      }
      async function slowest(kind: string, searches: Search[]): Promise<Row> {
        let worst = { name: '', times: [0] };
        for (const [name, parameters, condition] of searches) {
          const expected = await query(`SELECT id FROM tasks WHERE ${condition} ORDER BY key DESC LIMIT ${PAGE_SIZE}`);
          const times = await time<{ id: string }>(name, `tasks?limit=${PAGE_SIZE}&${parameters}`, (items) =>
            deepStrictEqual(
              items.map(({ id }) => ({ id })),
              expected,
              `The search for ${name} is wrong.`,
            ),
          );
          if (median(times) > median(worst.times)) worst = { name, times };
        }
        return row(`The slowest of ${searches.length} ${kind}: ${worst.name}`, worst.times, 'ms', GOAL);
      }

      const failed = await query<{ total: number }>(
        'SELECT CAST(count(*) AS integer) AS total FROM tasks WHERE state = 4',
      );
      const causes = await time<{ count: number }>('causes', 'causes', (items) =>
        deepStrictEqual([{ total: items.reduce((sum, item) => sum + item.count, 0) }], failed, 'The causes are wrong.'),
      );
      // No index has both a tag and a caller, so each of the tag's tasks is read. This is a stated limit.
      const disjoint = await time(
        'a common tag, of a large caller who lacks it',
        'tasks?tag=shop=small&caller=key:heavy',
        (items) => deepStrictEqual(items, [], 'The search for a tag and a caller is wrong.'),
      );
      return [
        row(`The causes of the failures among ${text} tasks, ${database}`, causes, 'ms', GOAL),
        await slowest('texts in the search box', await texts(query, count)),
        await slowest('filters', filters(count)),
        await slowest('combinations', combinations(count)),
        row('A tag of a ninth of all tasks, and a caller of half, that share none', disjoint, 'ms'),
      ];
    }),
  );
}

const tagged = (pair: string): string => `tags LIKE '%"${pair.replace('=', '":"')}"%'`;
const timeAt = (key: number): string => new Date(START + key * STEP_MS).toISOString();

async function texts(query: Query, count: number): Promise<Search[]> {
  const [{ id }] = (await query(`SELECT id FROM tasks WHERE key = ${count / 100}`)) as [{ id: string }];
  const searches: Search[] = [
    ['an id', id, `id = '${id}'`],
    ['a short id', id.slice(-8), `id = '${id}'`],
    ['a short id that no task has', '00000000', 'FALSE'],
    ['a caller', 'key:17', "owner = 'key:17'"],
    ['a tag', 'order=A-300', 'key = 300'],
    ["a tag's value", 'A-300', 'key = 300'],
    ['a value of many old tasks', 'closed', tagged('shop=closed')],
    ['a rare code', 'rare_code', "code = 'rare_code'"],
    ['a long, old context', 'long', "context_id = 'long'"],
    ['a text that no task has', 'nothing', 'FALSE'],
  ];
  return searches.map(([name, text, condition]) => [name, `search=${encodeURIComponent(text)}`, condition]);
}

function filters(count: number): Search[] {
  const [since, until] = [count * 0.1, count * 0.3];
  return [
    ['no filter', '', 'TRUE'],
    ['a small caller', 'caller=key:17', "owner = 'key:17'"],
    ['a large caller', 'caller=key:heavy', "owner = 'key:heavy'"],
    ['a rare tag', 'tag=order=A-300', 'key = 300'],
    ['a common, old tag', 'tag=shop=closed', tagged('shop=closed')],
    ['a common state', 'state=failed', 'state = 4'],
    ['a rare state', 'state=canceled', 'state = 5'],
    ['the few that are working', 'state=working', 'state = 2'],
    ['a state that no task has', 'state=submitted', 'FALSE'],
    ['a rare code', 'code=rare_code', "code = 'rare_code'"],
    ['a cause', 'cause=internal/Error1/step:s2', "error_name = 'Error1' AND failed_operation = 'step:s2'"],
    ['a rare version', 'version=9', 'agent_version = 9'],
    ['an old version', 'version=1', 'agent_version = 1'],
    ['no version', 'version=0', 'agent_version = 0'],
    ['a rare agent', 'agent=rare', "agent = 'rare'"],
    ['a retired agent', 'agent=retired', "agent = 'retired'"],
    ['an old time range', `since=${timeAt(since)}&until=${timeAt(until)}`, `key BETWEEN ${since} AND ${until}`],
  ];
}

/** The hardest are those of filters that each pass many tasks, and together few. */
function combinations(count: number): Search[] {
  const early = count * 0.3;
  return [
    ["a small caller's failures", 'caller=key:17&state=failed', "owner = 'key:17' AND state = 4"],
    ["a large caller's rare code", 'caller=key:heavy&code=rare_code', "owner = 'key:heavy' AND code = 'rare_code'"],
    ["a large caller's old version", 'caller=key:heavy&version=1', "owner = 'key:heavy' AND agent_version = 1"],
    ["a retired agent's failures", 'agent=retired&state=failed', "agent = 'retired' AND state = 4"],
    ['a common code in an old version', 'code=internal&version=1', "code = 'internal' AND agent_version = 1"],
    ['a common code, long ago', `code=declined&until=${timeAt(early)}`, `code = 'declined' AND key <= ${early}`],
    ['a common tag, working', 'tag=shop=closed&state=working', `${tagged('shop=closed')} AND state = 2`],
    ['a common tag and code', 'tag=shop=closed&code=internal', `${tagged('shop=closed')} AND code = 'internal'`],
    ['a common tag, in a version that lacks it', 'tag=shop=closed&version=2', 'FALSE'],
    ['a busy agent, in a version that it lacks', 'agent=refunds&version=0', 'FALSE'],
    ['a busy agent, before its first task', `agent=refunds&until=${timeAt(early)}`, 'FALSE'],
  ];
}
