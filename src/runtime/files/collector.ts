/** Removes the files of deleted tasks, and what failed and crashed attempts left. Any process may do it, at any time. */
import pLimit from 'p-limit';
import type { Store } from '../../store/contract.js';
import { LOG_PAGE } from '../../store/events.js';
import type { FileLocation, NewFile } from '../../store/files.js';
import { PollTimer } from '../../util/poll-timer.js';
import type { RuntimeServices } from '../services.js';
import { FileStore } from './file-store.js';

const BATCH = 100;
const DELETES_AT_ONCE = { database: 1, s3: 8 };
/** While the bucket fails, it is tried again this often, and the failure is logged less often. */
const BUCKET_RETRY_MS = 30_000;
const BUCKET_LOG_INTERVAL_MS = 600_000;

/**
 * Resolves to how many deleted files are left in a bucket, because `files` has none or it failed. A node that has the
 * bucket removes those later, and logs why if it cannot.
 */
export async function collectFiles(store: Store, files = new FileStore(store), signal?: AbortSignal): Promise<number> {
  await collectInDatabase(store, files, signal);
  await removeDeleted(store, files, 's3', signal).catch(() => undefined);
  return store.files.countDeleted('s3');
}

async function collectInDatabase(store: Store, files: FileStore, signal: AbortSignal | undefined): Promise<void> {
  for (let full = true; full && !signal?.aborted;) {
    const abandoned = await store.files.abandoned(BATCH);
    for (const file of abandoned)
      await ((await hasResult(store, file)) ? store.files.keep([file.id]) : store.files.discard([file.id]));
    full = abandoned.length === BATCH;
  }
  await removeDeleted(store, files, 'database', signal);
}

async function removeDeleted(
  store: Store,
  files: FileStore,
  location: FileLocation,
  signal: AbortSignal | undefined,
): Promise<void> {
  const backend = files.backends[location];
  if (!backend) return;
  const limit = pLimit(DELETES_AT_ONCE[location]);
  for (let full = true; full && !signal?.aborted;) {
    const ids = await store.files.deleted(location, BATCH);
    const failures: unknown[] = [];
    const remove = async (id: string): Promise<void> => {
      // After a failure no more are begun, because a silent bucket would keep each one waiting.
      if (signal?.aborted || failures.length > 0) return;
      try {
        await backend.delete(id, signal);
        await store.files.remove(id);
      } catch (error) {
        failures.push(error);
      }
    };
    await Promise.all(ids.map((id) => limit(remove, id)));
    if (failures.length > 0 && !signal?.aborted) throw failures[0];
    full = ids.length === BATCH;
  }
}

/** A node may have died between committing a step's result and marking its files as kept. */
async function hasResult(store: Store, { id, task, seq }: NewFile): Promise<boolean> {
  for (let after: number | undefined = seq; after !== undefined;) {
    const page = await store.read(task, { after, types: ['result'], limit: LOG_PAGE });
    if (page.some(({ entry }) => entry.type === 'result' && entry.files?.includes(id))) return true;
    after = page.at(-1)?.seq;
  }
  return false;
}

export class FileCollector {
  /** The bucket has its own timer, so that a silent one does not hold up the database's files. */
  private readonly timers: PollTimer[];
  private readonly stopping = new AbortController();
  private retryAt = -Infinity;
  private quietUntil = -Infinity;

  constructor(private readonly services: Pick<RuntimeServices, 'store' | 'files' | 'clock' | 'logger'>) {
    const { store, files, clock, logger } = services;
    const polls = [() => collectInDatabase(store, files, this.stopping.signal), () => this.collectInBucket()];
    this.timers = polls.map((poll) => new PollTimer(clock, poll, logger));
  }

  /** Call it after each heartbeat that finds a file which is not kept. */
  check(): void {
    for (const timer of this.timers) timer.now();
  }

  async stop(): Promise<void> {
    for (const timer of this.timers) timer.stop();
    this.stopping.abort();
    for (const timer of this.timers) await timer.working;
  }

  private async collectInBucket(): Promise<void> {
    const { store, files, clock, logger } = this.services;
    if (clock.now() < this.retryAt) return;
    try {
      await removeDeleted(store, files, 's3', this.stopping.signal);
    } catch (error) {
      this.retryAt = clock.now() + BUCKET_RETRY_MS;
      if (clock.now() < this.quietUntil) return;
      this.quietUntil = clock.now() + BUCKET_LOG_INTERVAL_MS;
      logger.error({ err: error }, 'Deleted files cannot be removed from the bucket. They will be tried again.');
    }
  }
}
