/** The time and memory that it takes to migrate a full store of format 1. */
import { deepStrictEqual, strictEqual } from 'node:assert';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { postgresFormat1, sqliteFormat1, type Format1Store } from '../format-1-store.js';
import { row, scaledCount } from '../rows.js';
import type { BenchOptions, Row } from '../scenario.js';
import { withFolder } from '../server-processes.js';
import { withPostgres } from '../services.js';

const MANY = 1_000_000;
const SAMPLE_MS = 100;
const CLI = join(import.meta.dirname, '../../dist/cli/main.js');
const CODES = `SELECT coalesce(code, '') AS code, CAST(count(*) AS integer) AS tasks FROM tasks GROUP BY 1 ORDER BY 1`;

export async function migration(benchOptions: BenchOptions): Promise<Row[]> {
  const { count, text } = scaledCount(MANY, benchOptions);
  async function measure(database: string, store: Format1Store): Promise<Row[]> {
    const { seconds, rss } = await migrate(store.db);
    const failures = ['card_declined', 'internal', 'out_of_scope'].map((code) => ({ code, tasks: count / 10 }));
    const expected = [{ code: '', tasks: (count / 10) * 7 }, ...failures];
    deepStrictEqual(await store.rows(CODES), expected, `The migrated tasks on ${database} have the wrong codes.`);
    return [
      row(`Migrating ${text} tasks from format 1, ${database}`, [seconds], 's', { decimals: 1, goal: { under: 60 } }),
      row('The highest RSS seen meanwhile', [rss / 1e6], 'MB', { goal: { under: 200 } }),
    ];
  }
  return [
    ...(await withFolder((folder) => measure('SQLite', sqliteFormat1(join(folder, 'full.db'), count)))),
    ...(await withPostgres(async (server) =>
      measure('PostgreSQL', await postgresFormat1(await server.createDatabase(), count)),
    )),
  ];
}

/** Runs a command that migrates the store and then has nothing to do, since no delivery is failing. */
async function migrate(db: string): Promise<{ seconds: number; rss: number }> {
  const start = performance.now();
  const child = spawn(process.execPath, [CLI, 'deliveries', '--retry', '--db', db], { stdio: ['ignore', 'ignore', 2] });
  const ended = once(child, 'exit').then(() => performance.now());
  let rss = 0;
  while (child.exitCode === null && child.signalCode === null) {
    rss = Math.max(rss, await rssOf(child.pid));
    await delay(SAMPLE_MS);
  }
  strictEqual(child.exitCode, 0, 'The migration failed. Its own error is above.');
  if (rss === 0) throw new Error('"ps" gave no memory for the process.');
  return { seconds: ((await ended) - start) / 1000, rss };
}

/** This asks from outside, because SQLite's migration blocks the process. One that has just ended has no memory. */
async function rssOf(pid: number | undefined): Promise<number> {
  const { stdout } = await promisify(execFile)('ps', ['-o', 'rss=', '-p', String(pid)]).catch(() => ({ stdout: '0' }));
  return Number(stdout) * 1024;
}
