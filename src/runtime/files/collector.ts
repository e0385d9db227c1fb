/** Removes the files of deleted tasks, and what failed and crashed attempts left. Any process may do it, at any time. */
import type { Store } from '../../store/contract.js';
import { LOG_PAGE } from '../../store/events.js';
import type { FileLocation, NewFile } from '../../store/files.js';
import { PollTimer } from '../../util/poll-timer.js';
import type { RuntimeServices } from '../services.js';
import { FileStore } from './file-store.js';

const BATCH = 100;

/** With no `files`, only those in the database are removed. A node that has the bucket sees to the others. */
export async function collectFiles(store: Store, files = new FileStore(store), signal?: AbortSignal): Promise<void> {
  for (let full = true; full && !signal?.aborted;) {
    const abandoned = await store.files.abandoned(BATCH);
    for (const file of abandoned)
      await ((await hasResult(store, file)) ? store.files.keep([file.id]) : store.files.discard([file.id]));
    full = abandoned.length === BATCH;
  }
  for (const [location, backend] of Object.entries(files.backends)) {
    for (let full = true; full;) {
      const ids = await store.files.deleted(location as FileLocation, BATCH);
      for (const id of ids) {
        if (signal?.aborted) return;
        await backend.delete(id);
        await store.files.remove(id);
      }
      full = ids.length === BATCH;
    }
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
  private readonly timer: PollTimer;
  private readonly stopping = new AbortController();

  constructor({ store, files, clock, logger }: RuntimeServices) {
    this.timer = new PollTimer(clock, () => collectFiles(store, files, this.stopping.signal), logger);
  }

  /** Call it after each heartbeat that finds a file which is not kept. */
  check(): void {
    this.timer.now();
  }

  async stop(): Promise<void> {
    this.timer.stop();
    this.stopping.abort();
    await this.timer.working;
  }
}
