/** The public face of the log: entries as A2A events, and a task as the fold of them. */
import { TaskFold } from '../protocol/fold.js';
import type { TaskIds } from '../protocol/messages.js';
import type { Artifact, Message, StreamResponse, Task, TaskState, TaskStatus } from '../protocol/types.js';
import type { Store, TaskRecord } from './contract.js';
import type { EntryType, Logged } from './entries.js';

/** How much of a log a cursor reads at a time. */
export const LOG_PAGE = { entries: 1000, bytes: 1024 * 1024 };

const CONVERSATION: EntryType[] = ['accepted', 'question', 'answer', 'ended'];
const CONVERSATION_AND_ARTIFACTS: EntryType[] = [...CONVERSATION, 'artifact', 'chunk'];

/** The event that a follower gets for an entry. An answer has none: a task's stream holds no bare messages. */
export function toEvent(task: TaskIds, { at, entry }: Logged): StreamResponse | undefined {
  const { id: taskId, contextId } = task;
  switch (entry.type) {
    case 'accepted':
      return { task: submittedTask(task, at, entry.message) };
    case 'working':
      return { statusUpdate: { taskId, contextId, status: status('TASK_STATE_WORKING', at, entry.message) } };
    case 'question':
    case 'ended':
      return { statusUpdate: { taskId, contextId, status: status(entry.state, at, entry.message) } };
    case 'artifact':
      return { artifactUpdate: { taskId, contextId, artifact: entry.artifact, append: false, lastChunk: !entry.step } };
    case 'chunk': {
      const artifact: Artifact = { artifactId: entry.artifactId, parts: [{ text: entry.text }] };
      return { artifactUpdate: { taskId, contextId, artifact, append: true, lastChunk: entry.last ?? false } };
    }
    default:
      return undefined;
  }
}

export function submittedTask({ id, contextId }: TaskIds, at: number, message: Message): Task {
  return { id, contextId, status: status('TASK_STATE_SUBMITTED', at), history: [message] };
}

export function foldEntries(fold: TaskFold, task: TaskIds, log: Logged[]): void {
  for (const logged of log) {
    const event = logged.entry.type === 'answer' ? { message: logged.entry.message } : toEvent(task, logged);
    if (event) fold.apply(event);
  }
}

/** The task as it was when `record` was read. */
export async function readTask(store: Store, record: TaskRecord, { artifacts = true } = {}): Promise<Task> {
  const { id, contextId, state, statusSeq } = record;
  const log = await store.read(id, {
    through: record.seq,
    types: artifacts ? CONVERSATION_AND_ARTIFACTS : CONVERSATION,
  });
  // Of all the progress that was reported, only the latest shows.
  if (state === 'TASK_STATE_WORKING') log.push(...(await store.read(id, { after: statusSeq - 1, through: statusSeq })));

  const fold = new TaskFold({ id, contextId, status: { state } });
  foldEntries(fold, record, log);
  return fold.task;
}

/** The task as it was after the entry `seq`. */
export async function readTaskAt(store: Store, record: TaskRecord, seq: number): Promise<Task> {
  const { id, contextId, state } = record;
  const fold = new TaskFold({ id, contextId, status: { state } });
  foldEntries(fold, record, await store.read(id, { through: seq, types: [...CONVERSATION_AND_ARTIFACTS, 'working'] }));
  return fold.task;
}

function status(state: TaskState, at: number, message?: Message): TaskStatus {
  const timestamp = new Date(at).toISOString();
  return message ? { state, message, timestamp } : { state, timestamp };
}
