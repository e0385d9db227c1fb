/** Reads the turns of `task.conversation()`: from the context at first, and from the recorded references on a replay. */
import { TaskFailed } from '../agent/api/outcomes.js';
import type { Turn } from '../agent/api/task.js';
import type { Conversation } from '../agent/replay/host.js';
import { readParts } from '../protocol/content.js';
import { isTaskNotFound } from '../protocol/errors.js';
import type { Json, Part, Task } from '../protocol/types.js';
import type { Store, TaskRecord } from '../store/contract.js';
import type { Logged } from '../store/entries.js';
import { readTaskAt } from '../store/read-task.js';
import { referencesOf, type TaskReference } from '../store/references.js';
import { approximateSize } from '../util/json.js';
import { hasOwnHistory } from './anonymous.js';
import type { Allocation } from './memory-pool.js';
import type { RuntimeServices } from './services.js';

/** Reads the last `limit` turns of the tasks that came before the claimed one in its context, oldest first. */
export async function readConversation(
  claim: { task: TaskRecord; read<T>(query: () => Promise<T>): Promise<T> },
  memory: Allocation,
  { store, admission }: Pick<RuntimeServices, 'store' | 'admission'>,
  limit: number,
): Promise<Conversation> {
  const { reads, maxReadBytes } = admission;
  const { conversation } = await claim.read(async () => {
    const earlier = await store.earlier(claim.task.id, limit);
    const estimate = earlier.reduce((sum, { bytes }) => sum + bytes, 0);
    return reads.read(memory, estimate, () => readTurns(store, earlier, limit, maxReadBytes));
  });
  if (conversation) return conversation;
  const reason =
    `The last ${limit} turns of this conversation are larger than the ${Math.floor(maxReadBytes / 1e6)} MB that this ` +
    'server can read. Start a new context. The agent can also give conversation() a smaller limit, or have a larger heap.';
  throw new TaskFailed(reason, { code: 'conversation_too_large' });
}

/** `earlier` is newest first. Past `maxBytes`, the read stops and keeps nothing. */
async function readTurns(
  store: Store,
  earlier: TaskRecord[],
  limit: number,
  maxBytes: number,
): Promise<{ conversation?: Conversation; bytes: number }> {
  const turns: Turn[][] = [];
  const references: TaskReference[] = [];
  let missing = limit;
  let bytes = 0;
  for (const record of earlier) {
    if (missing === 0 || !hasOwnHistory(record)) break;
    const found = await lastTurns(store, record, record.seq, missing);
    if (!found) continue;
    bytes += found.bytes;
    if (bytes > maxBytes) return { bytes: 0 };
    turns.push(found.turns);
    references.push({ id: record.id, seq: record.seq, turns: found.turns.length, bytes: found.bytes });
    missing -= found.turns.length;
  }
  return { conversation: { turns: turns.reverse().flat(), references: references.reverse() }, bytes };
}

/**
 * Puts the turns in the place of the references that a log holds. This is done before a replay begins, because results
 * must reach the code in the order of the log. References to a task that is gone stay, and the operation then fails.
 */
export async function resolveReferences(store: Store, log: Logged[]): Promise<Logged[]> {
  for (const { entry } of log) {
    if (entry.type !== 'result') continue;
    const references = referencesOf(entry);
    if (references) entry.value = ((await referredTurns(store, references)) as Json | undefined) ?? entry.value;
  }
  return log;
}

async function referredTurns(store: Store, references: TaskReference[]): Promise<Turn[] | undefined> {
  const turns: Turn[][] = [];
  for (const { id, seq, turns: count } of references) {
    const record = await store.get(id);
    const found = record && (await lastTurns(store, record, seq, count));
    if (!found) return undefined;
    turns.push(found.turns);
  }
  return turns.flat();
}

/** `bytes` counts all that was loaded to find the turns. Resolves to undefined if the task has been pruned. */
async function lastTurns(
  store: Store,
  record: TaskRecord,
  seq: number,
  count: number,
): Promise<{ turns: Turn[]; bytes: number } | undefined> {
  const artifacts = record.state === 'TASK_STATE_COMPLETED' && record.seq === seq;
  try {
    const task = await readTaskAt(store, record, seq, { artifacts, historyLength: count });
    return { turns: turnsOf(task).slice(-count), bytes: approximateSize(task) };
  } catch (error) {
    if (isTaskNotFound(error)) return undefined;
    throw error;
  }
}

function turnsOf({ id, status, history = [], artifacts = [] }: Task): Turn[] {
  const turn = (role: Turn['role'], parts: Part[]): Turn => {
    const { text, data, files } = readParts(parts);
    // A turn that is recorded as JSON has no undefined field, and one that is read again must be equal to it.
    return { role, taskId: id, text, ...(data !== undefined && { data }), files } as Turn;
  };
  const turns = history.map(({ role, parts }) => turn(role === 'ROLE_USER' ? 'user' : 'agent', parts));
  // Only a completed task's artifacts are results. They come before its closing message.
  if (status.state !== 'TASK_STATE_COMPLETED') return turns;
  const closing = status.message ? turns.splice(-1) : [];
  return [...turns, ...artifacts.map(({ parts }) => turn('agent', parts)), ...closing];
}
