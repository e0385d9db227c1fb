/** Deletes old finished tasks, and fails tasks whose question has waited too long. Both cover every agent in the store. */
import { setTimeout as delay } from 'node:timers/promises';
import { failureEntry, TaskFailed } from '../agent/api/outcomes.js';
import type { PruneRequest, Store } from '../store/contract.js';
import { PollTimer } from '../util/poll-timer.js';
import { collectFiles } from './files/collector.js';
import type { FileStore } from './files/file-store.js';
import type { RuntimeServices } from './services.js';

const BATCH = 200;
/** The pause between batches lets other processes get the write lock. */
const BATCH_PAUSE_MS = 5;
const MAX_SWEEP_INTERVAL_MS = 60_000;

/** Both are in milliseconds. With no `retention`, tasks are kept for ever. */
export interface RetentionOptions {
  retention?: number | undefined;
  questionTimeout?: number | undefined;
}

/** Deletes finished tasks, their files and audit records, a batch at a time, and resolves to how many tasks. */
export async function prune(
  store: Store,
  wanted: Pick<PruneRequest, 'before' | 'givenUp'>,
  signal?: AbortSignal,
  files?: FileStore,
): Promise<number> {
  let total = 0;
  let from: number | undefined;
  do {
    if (from !== undefined) await delay(BATCH_PAUSE_MS);
    const { deleted, next } = await store.prune({ ...wanted, from, limit: BATCH });
    total += deleted;
    from = next;
  } while (from !== undefined && !signal?.aborted);
  await collectFiles(store, files, signal);
  while (!signal?.aborted && (await store.audit.prune(wanted.before, BATCH)) === BATCH) await delay(BATCH_PAUSE_MS);
  return total;
}

/** Applies the retention settings in the background. */
export class Sweeper {
  private readonly timers: PollTimer[] = [];
  private readonly stopper = new AbortController();

  constructor(
    private readonly services: Pick<RuntimeServices, 'store' | 'feed' | 'files' | 'clock' | 'logger'>,
    { retention, questionTimeout = retention }: RetentionOptions,
  ) {
    if (retention !== undefined) this.repeat(retention, (before) => this.deleteFinished(before));
    if (questionTimeout !== undefined) this.repeat(questionTimeout, (before) => this.expireQuestions(before));
  }

  start(): void {
    for (const timer of this.timers) timer.now();
  }

  /** Resolves when the batch under way is done. */
  async stop(): Promise<void> {
    this.stopper.abort();
    for (const timer of this.timers) timer.stop();
    for (const timer of this.timers) await timer.working;
  }

  private repeat(lifetime: number, sweep: (before: number) => Promise<void>): void {
    const { clock, logger } = this.services;
    const wait = Math.min(lifetime / 10, MAX_SWEEP_INTERVAL_MS);
    const poll = (): Promise<void> => sweep(clock.now() - lifetime).finally(() => timer.at(clock.now() + wait));
    const timer = new PollTimer(clock, poll, logger);
    this.timers.push(timer);
  }

  private async deleteFinished(before: number): Promise<void> {
    const tasks = await prune(this.services.store, { before }, this.stopper.signal, this.services.files);
    if (tasks > 0) this.services.logger.info({ tasks }, 'Deleted finished tasks that had passed their retention.');
  }

  private async expireQuestions(before: number): Promise<void> {
    const { store, feed } = this.services;
    while (!this.stopper.signal.aborted) {
      const tasks = await store.unanswered(before, BATCH);
      if (tasks.length === 0) return;
      const failure = new TaskFailed('The question was not answered in time.', { code: 'question_expired' });
      await Promise.all(
        tasks.map((task) =>
          feed.write(task.id, { kind: 'end', entries: [failureEntry(task, failure)], question: task.statusSeq }),
        ),
      );
    }
  }
}
