/** Reads the messages that passed between a task and its caller, for the task's page. */
import type { Message, Part } from '../protocol/types.js';
import type { Store, TaskRecord } from '../store/contract.js';
import type { Entry, Logged } from '../store/entries.js';
import { typesFor } from '../store/entry-types.js';
import { LOG_PAGE, toEvent } from '../store/events.js';
import type { MessagePage, MessageView, TaskDetail } from './api.js';
import { previewParts, messageView } from './previews.js';
import { questionKey } from './question-key.js';

const PAGE = { ...LOG_PAGE, entries: 20 };

/** Reads a page of the task's history. `partsPath` is the URL path below which the task's parts are served. */
export async function readMessages(
  store: Store,
  { id, seq }: TaskRecord,
  after: number,
  partsPath: string,
): Promise<MessagePage> {
  const page =
    after < seq ? await store.read(id, { after, through: seq, types: typesFor('history'), limit: PAGE }) : [];
  const rows = page.flatMap((logged) => messageViews(logged, partsPath));
  return { rows, through: page.at(-1)?.seq ?? Math.max(after, seq) };
}

/** Reads what the task's current status says. */
export async function readStatus(
  store: Store,
  task: TaskRecord,
  partsPath: string,
): Promise<Pick<TaskDetail, 'statusSeq' | 'statusMessage' | 'statusParts' | 'question'>> {
  const { id, statusSeq } = task;
  // The first entry holds the caller's own message, which is not a status message.
  const [logged] = statusSeq > 1 ? await store.read(id, { after: statusSeq - 1, through: statusSeq }) : [];
  const event = logged && toEvent(task, logged);
  if (!event || !('statusUpdate' in event)) return { statusSeq, statusParts: [] };
  const { status } = event.statusUpdate;
  return {
    statusSeq,
    statusMessage: messageViews(logged, partsPath)[0],
    statusParts: previewParts(status.message?.parts ?? []),
    question: questionKey(status),
  };
}

/** Reads one part of one of the messages in the entry `seq`. */
export async function readMessagePart(
  store: Store,
  { id, seq: last }: TaskRecord,
  { seq, message, part }: Record<'seq' | 'message' | 'part', number>,
): Promise<Part | undefined> {
  const [logged] = seq >= 1 && seq <= last ? await store.read(id, { after: seq - 1, through: seq }) : [];
  return logged && messagesOf(logged.entry)[message]?.parts[part];
}

function messageViews({ seq, at, entry }: Logged, partsPath: string): MessageView[] {
  return messagesOf(entry).map((message, index) => ({
    seq,
    at,
    ...messageView(message, `${partsPath}/messages/${seq}/${index}`),
  }));
}

function messagesOf(entry: Entry): Message[] {
  if (entry.type === 'noted') return entry.history ?? [];
  return entry.type !== 'call' && 'message' in entry && entry.message ? [entry.message] : [];
}
