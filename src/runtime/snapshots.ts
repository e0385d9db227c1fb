/** Reads a task for a caller. A large one goes through `SharedReads`, so that its callers share it. */
import type { Task } from '../protocol/types.js';
import type { TaskRecord } from '../store/contract.js';
import { readTask, readTaskAt, SMALL_BYTES } from '../store/read-task.js';
import type { RuntimeServices } from './services.js';
import type { Reader } from './shared-reads.js';

type Services = Pick<RuntimeServices, 'store' | 'reads'>;

export interface SnapshotRequest {
  record: TaskRecord;
  /** The last entry to show. Default: the record's last. */
  seq?: number;
  historyLength: number | undefined;
}

export function readSnapshot({ store, reads }: Services, reader: Reader, request: SnapshotRequest): Promise<Task> {
  const { record, seq = record.seq, historyLength } = request;
  const load = (): Promise<Task> =>
    seq === record.seq ? readTask(store, record, { historyLength }) : readTaskAt(store, record, seq, { historyLength });
  if (record.bytes <= SMALL_BYTES) return load();
  return reads.read(reader, { name: nameOf(request), seq, estimate: record.bytes, load });
}

/**
 * Chooses the entry at which a stream opens. A task that keeps changing would have a snapshot for each subscriber, so
 * a stream may open with an earlier one that others are being sent, and get the rest as events. That is never done
 * across a question or an answer, on which a client would act.
 */
export async function openingSeq({ store, reads }: Services, request: SnapshotRequest): Promise<number> {
  const { record, seq = record.seq } = request;
  const earlier = reads.substitute(nameOf(request), seq);
  if (earlier === undefined) return seq;
  const types = ['question', 'answer', 'follow-up', 'ended', 'noted'] as const;
  const between = await store.outline(record.id, { after: earlier, through: seq, types, limit: 1 });
  return between.length === 0 ? earlier : seq;
}

function nameOf({ record, historyLength }: SnapshotRequest): string {
  return `task ${record.id} ${historyLength ?? 'all'} ${record.retriedAs ?? ''}`;
}
