/** The rules for changing a task. Every driver applies them to the task's row, and saves the result atomically. */
import { isAsking, isTerminal } from '../protocol/states.js';
import { isObject } from '../util/json.js';
import { applyTurn, changeTurn, firstTurn, turnWhenParked } from './context-queues.js';
import type { Change, NewTask, Refusal, TaskRecord, Written } from './contract.js';
import type { EndedEntry, Entry } from './entries.js';
import { finishedOperation, stateAfter } from './entry-types.js';
import { applyApprovals, isOpenApproval } from './open-approvals.js';
import { applyPause, withPausedStatus } from './pauses.js';
import { referredBytes } from './references.js';
import { applyUnread, hasRoomFor, withUnreadListed } from './unread.js';

/** A task that has lost this many claims with no progress is a suspected poison task: it may be killing its process. */
export const POISON_CRASH_COUNT = 2;

/** A longer failure code is left out of the row, where it would not fit an index. A longer name is cut. */
export const MAX_CODE_LENGTH = 100;

export interface Applied extends Omit<Written, 'outboxDue'> {
  /** Each entry as JSON text. */
  bodies: string[];
}

export function applyCreate(task: NewTask, now: number): Applied {
  const record: TaskRecord = {
    id: task.id,
    agent: task.agent,
    owner: task.owner,
    contextId: task.contextId,
    correlationId: task.correlationId,
    createdAt: now,
    deadline: task.deadline,
    version: task.version ?? 0,
    retryOf: task.entry.retry?.of ?? null,
    state: 'TASK_STATE_SUBMITTED',
    statusAt: now,
    statusSeq: 0,
    seq: 0,
    bytes: 0,
    node: task.node,
    epoch: task.node === null ? 0 : 1,
    dueAt: task.node === null ? now : null,
    queued: false,
    crashCount: 0,
    pause: null,
    code: null,
    retriedAs: null,
    errorName: null,
    failedOperation: null,
    tags: task.entry.tags ?? null,
    unread: null,
    approvals: null,
    turn: firstTurn(task.entry),
  };
  return withEntries(record, [task.entry], now);
}

export function applyChange(task: TaskRecord, change: Change, now: number): Applied | { refused: Refusal } {
  if (change.kind === 'outbox') return { task, entries: [], bodies: [] };
  if (change.kind === 'retried') return { task: { ...task, retriedAs: change.as }, entries: [], bodies: [] };
  if (change.kind === 'turn') {
    const changed = changeTurn(task, change, now);
    return changed
      ? { task: { ...changed, queued: isDue(changed, now) }, entries: [], bodies: [] }
      : { refused: 'stale' };
  }
  if (isTerminal(task.state)) return { refused: 'finished' };
  if ('epoch' in change && (task.node === null || task.epoch !== change.epoch)) return { refused: 'fenced' };

  switch (change.kind) {
    case 'append':
      return task.seq === change.after ? withEntries(task, change.entries, now) : { refused: 'behind' };
    case 'release': {
      // If the log has an answer or a signal that the claim's holder has not read, the task is due at once.
      const dueAt = task.seq === change.after ? change.dueAt : now;
      const crashes = Math.min(task.crashCount, change.crashCount ?? Infinity);
      const crashCount = { parked: 0, 'handed-over': crashes, lost: crashes + 1 }[change.why];
      const turn = change.why === 'parked' ? turnWhenParked(task, dueAt, now) : task.turn;
      return withEntries({ ...task, node: null, epoch: task.epoch + 1, dueAt, crashCount, turn }, [], now);
    }
    case 'crash-count':
      return withEntries({ ...task, crashCount: change.crashCount }, [], now);
    case 'answer':
      if (!isAsking(task.state) || (change.question ?? task.statusSeq) !== task.statusSeq)
        return { refused: 'not-asking' };
      return withEntries(woken(task, now), change.entries, now);
    case 'deliver':
      if (!hasRoomFor(task, change.entry)) return { refused: 'full' };
      return withEntries(change.entry.type === 'signal' ? woken(task, now) : task, [change.entry], now);
    case 'wake':
      if (change.entry) return withEntries(woken(task, now), [change.entry], now);
      return task.node !== null || (task.dueAt ?? Infinity) <= now
        ? { refused: 'stale' }
        : withEntries(woken(task, now), [], now);
    case 'decide':
      if (!isOpenApproval(task, change.approval, now)) return { refused: 'stale' };
      return withEntries(woken(task, now), [change.entry], now);
    case 'end':
      if (change.question !== undefined && change.question !== task.statusSeq) return { refused: 'not-asking' };
      return withEntries(task, change.entries, now);
    case 'pause':
      return task.pause ? { refused: 'paused' } : withEntries(task, [change.entry], now);
    case 'resume':
      if (task.pause?.at !== change.pausedAt) return { refused: 'not-paused' };
      return withEntries({ ...task, dueAt: task.node === null ? now : null, crashCount: 0 }, [change.entry], now);
  }
}

/** The key by which a repeat of this change is known, if it has one. */
export function messageKeyOf(change: Change): string | undefined {
  return 'messageKey' in change ? change.messageKey : undefined;
}

function isDue({ dueAt }: TaskRecord, now: number): boolean {
  return dueAt !== null && dueAt <= now;
}

/** Makes a task due, unless a node has it. One that is queued keeps its place. */
function woken(task: TaskRecord, now: number): TaskRecord {
  return { ...task, dueAt: task.node === null ? Math.min(task.dueAt ?? now, now) : null };
}

function withEntries(before: TaskRecord, given: Entry[], now: number): Applied {
  const task = { ...before };
  const added = withUnreadListed(before, withPausedStatus(before, given));
  // Clocks differ between nodes and may step back, but a task's statuses must stay in order.
  const at = Math.max(now, task.statusAt);
  const bodies = added.map((entry) => JSON.stringify(entry));
  for (const body of bodies) task.bytes += Buffer.byteLength(body);

  const entries = added.map((entry, index) => {
    const seq = ++task.seq;
    task.bytes += referredBytes(entry);
    const state = stateAfter(entry);
    if (state) {
      task.state = state;
      task.statusAt = at;
      task.statusSeq = seq;
    }
    if (finishedOperation(entry) !== undefined || entry.type === 'attempt') task.crashCount = 0;
    applyCause(task, entry, added[index - 1]);
    applyPause(task, entry, at);
    if (entry.type === 'tagged') task.tags = { ...task.tags, ...entry.tags };
    applyUnread(task, entry);
    applyApprovals(task, entry, seq);
    if (entry.type === 'ended') task.code = failureCode(entry);
    return { seq, at, entry };
  });

  if (task.pause) task.dueAt = null;
  applyTurn(task, now);
  if (isTerminal(task.state)) {
    task.node = null;
    task.dueAt = null;
    task.epoch++;
  }
  task.queued = isDue(task, now);
  return { task, entries, bodies };
}

/** Notes the error behind a pause or a failure. A `cause` entry is written just before the entry that fails its task. */
function applyCause(task: TaskRecord, entry: Entry, previous: Entry | undefined): void {
  const pauses = entry.type === 'paused' && !task.pause;
  if (!pauses && entry.type !== 'resumed' && entry.type !== 'ended') return;
  const source = pauses ? entry : previous?.type === 'cause' ? previous : undefined;
  task.errorName = source?.error?.name.slice(0, MAX_CODE_LENGTH) || null;
  task.failedOperation = source?.operation?.slice(-MAX_CODE_LENGTH) ?? null;
}

/** The `code` in the data of a failed or rejected task's closing message. */
export function failureCode({ state, message }: EndedEntry): string | null {
  if (state !== 'TASK_STATE_FAILED' && state !== 'TASK_STATE_REJECTED') return null;
  const data = message?.parts.find((part) => part.data !== undefined)?.data;
  const code = isObject(data) ? data.code : undefined;
  return typeof code === 'string' && code !== '' && code.length <= MAX_CODE_LENGTH ? code : null;
}
