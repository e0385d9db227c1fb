/** Reads a log for a replay. Of an artifact or a progress report, a replay needs only to know that it was written. */
import type { Store, TaskRecord } from '../store/contract.js';
import type { Logged } from '../store/entries.js';
import { typesFor } from '../store/entry-types.js';
import { LOG_PAGE } from '../store/events.js';

const REPLAYED = { types: typesFor('replay'), emptyArtifacts: true };

/** Resolves to no entries if the task has been deleted. */
export async function readReplayLog(store: Store, { id, bytes }: TaskRecord): Promise<Logged[]> {
  if (bytes <= LOG_PAGE.bytes) return store.read(id, REPLAYED);
  const log: Logged[] = [];
  for (;;) {
    const page = await store.read(id, { after: log.at(-1)?.seq ?? 0, limit: LOG_PAGE, ...REPLAYED });
    // A task that was deleted between two pages must not be replayed from a part of its log.
    if (page.length === 0) return (await store.get(id)) ? log : [];
    for (const { entry } of page) if (entry.type === 'working' && entry.message) entry.message.parts = [];
    log.push(...page);
  }
}
