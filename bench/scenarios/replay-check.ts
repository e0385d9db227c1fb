/** The time and memory that `baton check --replay` takes for many unfinished tasks, on both databases. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import type * as Baton from '../../src/index.js';
import { send } from '../client.js';
import { figure, row, scaledCount } from '../rows.js';
import { inParallel, repeat, type BenchOptions, type Row } from '../scenario.js';
import { withFolder } from '../server-processes.js';
import { withPostgres } from '../services.js';

const TASKS = 10_000;
const MAX_ROUNDS = 3;
const DIST = join(import.meta.dirname, '../../dist');
const AGENT = join(import.meta.dirname, '../servers/refunds.js');
const PEAK_MEMORY = pathToFileURL(join(import.meta.dirname, '../servers/peak-memory.js')).href;

export async function replayCheck(benchOptions: BenchOptions): Promise<Row[]> {
  return [
    ...(await withFolder((folder) => onStore('SQLite', join(folder, 'tasks.db'), benchOptions))),
    ...(await withPostgres(async (server) => onStore('PostgreSQL', await server.createDatabase(), benchOptions))),
  ];
}

async function onStore(database: string, db: string, benchOptions: BenchOptions): Promise<Row[]> {
  const { count, text } = scaledCount(TASKS, benchOptions);
  await addTasks(db, count);
  const rows: Row[] = [];
  for (const fit of [true, false]) {
    const runs = await repeat(Math.min(benchOptions.rounds, MAX_ROUNDS), () => check(db, count, fit));
    const measure = `\`check --replay\` of ${text} on ${database}, ${fit ? 'all fit' : 'none fits'}`;
    const [times, peaks] = [runs.map(({ seconds }) => seconds), runs.map(({ megabytes }) => megabytes)];
    rows.push(
      row(measure, times, 's', { decimals: 1, goal: { under: 30 } }),
      row(`${measure}, peak RSS`, peaks, 'MB', { goal: { under: 300 } }),
    );
  }
  return rows;
}

/** Resolves when each task has taken its steps, and the server has closed. */
async function addTasks(db: string, count: number): Promise<void> {
  const { serve } = (await import(join(DIST, 'index.js'))) as typeof Baton;
  const { default: agent } = (await import(AGENT)) as { default: Baton.Agent };
  const server = await serve({ agents: [agent], port: 0, db });
  try {
    await inParallel(count, async () => {
      const asked = await send(server.url, 'refund');
      if (asked.status.state !== 'TASK_STATE_INPUT_REQUIRED') throw new Error(`A task is ${asked.status.state}.`);
    });
  } finally {
    await server.close();
  }
}

function check(db: string, count: number, fit: boolean): Promise<{ seconds: number; megabytes: number }> {
  return withFolder(async (peaks) => {
    const start = performance.now();
    const args = ['--import', PEAK_MEMORY, join(DIST, 'cli/main.js'), 'check', AGENT, '--replay', '--db', db];
    const env = { ...process.env, PEAKS: peaks, RENAMED: fit ? '' : 'yes' };
    const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] });
    const [output] = await Promise.all([readText(child.stdout), once(child, 'exit')]);
    const seconds = (performance.now() - start) / 1000;

    const verdict = fit ? 'all would fit' : `0 would fit, ${figure(count)} would not`;
    if (child.exitCode !== (fit ? 0 : 1) || !output.includes(`${figure(count)} unfinished tasks: ${verdict}.`)) {
      throw new Error(`The check exited with ${String(child.exitCode)}, and printed: ${output}`);
    }
    const files = readdirSync(peaks).filter((name) => name.endsWith('.peak'));
    if (files.length !== 2) throw new Error(`${files.length} processes reported their memory, not 2.`);
    return { seconds, megabytes: files.reduce((sum, name) => sum + Number(readFileSync(join(peaks, name))), 0) / 1e6 };
  });
}
