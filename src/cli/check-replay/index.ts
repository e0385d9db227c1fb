/**
 * This folder is `baton check --replay`. This process lists the unfinished tasks and prints the report. The agents' code
 * runs in another, `child.ts`, which `supervisor.ts` replaces if the code blocks or ends it.
 */
import { constants } from 'node:os';
import type { AdminQueries } from '../../admin/queries/contract.js';
import { adminQueries } from '../../admin/queries/queries.js';
import { isTerminal, TASK_STATES } from '../../protocol/states.js';
import type { TaskRecord } from '../../store/contract.js';
import { openStore } from '../../store/index.js';
import { existingDb } from '../existing-store.js';
import type { FileResult } from '../load-files.js';
import { oneLine, print } from '../terminal/screen.js';
import { Report } from './report.js';
import { Supervisor } from './supervisor.js';

const PAGE_SIZE = 1000;
const UNFINISHED = TASK_STATES.filter((state) => !isTerminal(state));

/** Resolves to whether every task fits. `printFiles` says whether the files are good enough to go on. */
export async function checkStoredTasks(
  files: string[],
  givenDb: string | undefined,
  printFiles: (files: FileResult[]) => boolean,
): Promise<boolean> {
  // A signal would skip the exit handler that kills the child, which may be in an endless loop.
  for (const signal of ['SIGINT', 'SIGTERM'] as const)
    process.once(signal, () => process.exit(128 + constants.signals[signal]));
  const db = await existingDb(givenDb);
  const store = await openStore(db, { readOnly: true });
  const supervisor = new Supervisor({ files, db });
  try {
    const loaded = await supervisor.start();
    if (!printFiles(loaded.files)) return false;
    const queries = adminQueries(store);
    const report = new Report(loaded.agents, await queries.agents());
    await supervisor.replay(pagesToCheck(queries, report), (task, verdict) => report.add(task, verdict));
    print(`${report.lines().map(oneLine).join('\n')}\n`);
    return report.passed;
  } finally {
    supervisor.close();
    await store.close();
  }
}

/** Lists the unfinished tasks of the report's agents, newest first, and tells the report of the others. */
async function* pagesToCheck(queries: AdminQueries, report: Report): AsyncIterable<TaskRecord[]> {
  let before: number | undefined;
  do {
    const { tasks, next } = await queries.search({ states: UNFINISHED, before, limit: PAGE_SIZE });
    for (const task of tasks) if (!report.agents.includes(task.agent)) report.skip(task);
    yield tasks.filter((task) => report.agents.includes(task.agent));
    before = next;
  } while (before !== undefined);
}
