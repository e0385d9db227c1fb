/**
 * A task's row counts its unread signals and follow-ups, so that a write can be refused, or the closing status can list
 * them, without a read of the log. Each name has its own limits, so a flood of one signal keeps no other out.
 */
import { LIMITS } from '../protocol/limits.js';
import { agentMessage } from '../protocol/messages.js';
import type { Entry } from './entries.js';
import type { FollowUpEntry, SignalEntry, UnreadCount } from './incoming-entries.js';
import type { TaskRecord } from './task-record.js';

/** The count of one entry. */
export function countOf(entry: SignalEntry | FollowUpEntry): UnreadCount {
  return { name: nameOf(entry), count: 1, bytes: Buffer.byteLength(JSON.stringify(entry)) };
}

export function nameOf(entry: SignalEntry | FollowUpEntry): string | null {
  return entry.type === 'signal' ? entry.name : null;
}

/** An entry of any size is taken if none of its name is unread. The log keeps room for the task's own work. */
export function hasRoomFor(task: TaskRecord, entry: SignalEntry | FollowUpEntry): boolean {
  const { name, bytes } = countOf(entry);
  if (task.seq >= LIMITS.logEntries * 0.9 || task.bytes + 2 * bytes > LIMITS.logBytes * 0.9) return false;
  const unread = task.unread?.find((each) => each.name === name);
  const most = name === null ? LIMITS.unreadFollowUps : LIMITS.unreadSignals;
  return !unread || (unread.count < most && unread.bytes + bytes <= LIMITS.unreadBytes);
}

/** Updates the row for one entry. */
export function applyUnread(task: TaskRecord, entry: Entry): void {
  if (entry.type === 'signal') add(task, countOf(entry));
  else if (entry.type === 'follow-up') add(task, countOf(entry), entry.message.messageId);
  else if (entry.type === 'result' && entry.read) subtract(task, entry.read);
  else if (entry.type === 'ended') task.unread = null;
}

/** Lists the unread follow-ups in the closing status, if these entries end the task. */
export function withUnreadListed(task: TaskRecord, entries: Entry[]): Entry[] {
  const last = entries.at(-1);
  if (!task.unread || last?.type !== 'ended') return entries;
  const after = { ...task };
  for (const entry of entries.slice(0, -1)) applyUnread(after, entry);
  const unread = after.unread?.find(({ name }) => name === null)?.ids;
  if (!unread) return entries;
  const count = unread.length === 1 ? 'a follow-up' : `${unread.length} follow-ups`;
  const closing = last.message ?? agentMessage(task, [{ text: `The task ended without reading ${count}.` }]);
  const message = { ...closing, metadata: { ...closing.metadata, unread } };
  return entries.with(-1, { ...last, message, metadata: { ...last.metadata, unread } });
}

function add(task: TaskRecord, { name, count, bytes }: UnreadCount, id?: string): void {
  const before = task.unread?.find((each) => each.name === name);
  const sum = { name, count: (before?.count ?? 0) + count, bytes: (before?.bytes ?? 0) + bytes };
  const others = task.unread?.filter((each) => each !== before) ?? [];
  task.unread = [...others, id === undefined ? sum : { ...sum, ids: [...(before?.ids ?? []), id] }];
}

function subtract(task: TaskRecord, { name, count, bytes }: UnreadCount): void {
  const left = (task.unread ?? []).flatMap((each) => {
    if (each.name !== name) return each;
    if (each.count <= count) return [];
    return {
      name,
      count: each.count - count,
      bytes: each.bytes - bytes,
      ...(each.ids && { ids: each.ids.slice(count) }),
    };
  });
  task.unread = left.length > 0 ? left : null;
}
