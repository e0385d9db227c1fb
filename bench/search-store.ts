/** Fills a store with the rows that a search reads, in SQL that both databases run. The tasks have no logs. */
import SQLite from 'better-sqlite3';
import pg from 'pg';
import { openStore } from '../src/store/index.js';

const OWNERS = 5000;
/** Task `n` was created this many milliseconds after `START`, times `n`. */
export const [START, STEP_MS] = [Date.UTC(2025, 0), 1000];

/** Runs a statement whose tables have no schema's name. */
export type Query = <Row>(text: string) => Promise<Row[]>;

export async function withSearchStore<T>(db: string, count: number, use: (query: Query) => Promise<T>): Promise<T> {
  await (await openStore(db)).close();
  if (!db.startsWith('postgres')) {
    const file = new SQLite(db);
    const statements = fill(count, (number, digits) => `printf('%0${digits}x', ${number})`, ['message_key', "x''"]);
    // A rollback journal does not write new pages twice.
    file.exec(`PRAGMA journal_mode = DELETE; PRAGMA cache_size = -400000; ${statements}; PRAGMA journal_mode = WAL`);
    return use(<Row>(text: string) => Promise.resolve(file.prepare<[], Row>(text).all())).finally(() => file.close());
  }
  const client = new pg.Client({ connectionString: db, options: '-c search_path=baton' });
  await client.connect();
  try {
    await client.query(fill(count, (number, digits) => `lpad(to_hex(${number}), ${digits}, '0')`, ['version', '0']));
    // A store that grew in use has been vacuumed and written out.
    await client.query('VACUUM ANALYZE');
    await client.query('CHECKPOINT');
    return await use(async <Row>(text: string) => (await client.query(text)).rows as Row[]);
  } finally {
    await client.end();
  }
}

/**
 * The oldest two fifths of the tasks are an agent's that was retired but for one late task, and the rest are of three versions in turn. One
 * caller has half of all tasks. One task in 23 has failed, and every third has two tags. A few differ in each column.
 */
function fill(count: number, hex: (number: string, digits: number) => string, own: [string, string]): string {
  const time = `(${START} + n * ${STEP_MS})`;
  const id = `${hex(`${time} / 65536`, 8)} || '-' || ${hex(`${time} % 65536`, 4)} || '-7000-8000-0000' || ${hex('n * 2654435761 % 4294967296', 8)}`;
  const rare = (remainder: number): string => `n % ${count / 10} = ${remainder}`;
  const columns = {
    key: 'n',
    id: 'id',
    agent: `CASE WHEN ${rare(7)} THEN 'rare' WHEN n <= ${count * 0.4} OR n = ${count - 1} THEN 'retired' ELSE 'refunds' END`,
    owner: `CASE WHEN n % 2 = 1 THEN 'key:' || (n / 2 % ${OWNERS - 1}) ELSE 'key:heavy' END`,
    context_id: `CASE WHEN n <= ${count * 0.04} AND n % 2 = 0 THEN 'long' ELSE 'chat-' || n END`,
    correlation_id: 'id',
    created_at: time,
    status_at: `${time} + 5`,
    state: `CASE WHEN ${rare(9)} THEN 5 WHEN ${rare(11)} THEN 2 WHEN failed THEN 4 ELSE 3 END`,
    agent_version: `CASE WHEN ${rare(13)} THEN 9 WHEN n <= ${count * 0.4} THEN 0 ELSE (n - 1) / ${count / 5} - 1 END`,
    code: `CASE WHEN NOT failed THEN NULL WHEN n = 2300 THEN 'rare_code' WHEN n % 5 = 0 THEN 'declined' ELSE 'internal' END`,
    error_name: `CASE WHEN failed AND n % 5 > 0 THEN 'Error' || (n % 3) END`,
    failed_operation: `CASE WHEN failed AND n % 5 > 0 THEN 'step:s' || (n % 4) END`,
    tags: `CASE WHEN n % 3 = 0 THEN '{"order":"A-' || n || '","shop":"' || ${shop('n', count)} || '"}' END`,
    ...Object.fromEntries(['status_seq', 'seq', 'bytes', 'epoch', 'crash_count'].map((name) => [name, '0'])),
    [own[0]]: own[1],
  };
  return `BEGIN;
    WITH RECURSIVE keys(n) AS (SELECT CAST(1 AS bigint) UNION ALL SELECT n + 1 FROM keys WHERE n < ${count})
    INSERT INTO tasks (${Object.keys(columns).join()}) SELECT ${Object.values(columns).join()}
    FROM (SELECT n, ${id} AS id, n % 23 = 0 AND n % ${count / 10} > 11 AS failed FROM keys) AS seeds;
    INSERT INTO tags SELECT key, 'order', 'A-' || key FROM tasks WHERE tags IS NOT NULL;
    INSERT INTO tags SELECT key, 'shop', ${shop('key', count)} FROM tasks WHERE tags IS NOT NULL;
    COMMIT`;
}

function shop(key: string, count: number): string {
  return `CASE WHEN ${key} <= ${count * 0.3} THEN 'closed' WHEN ${key} % 2 = 1 THEN 'small' ELSE 'big' END`;
}
