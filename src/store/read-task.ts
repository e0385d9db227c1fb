/**
 * Reads a task from its log. A small log is read whole. Of a large one, the outline is read first, and then only the
 * entries that the answer shows: no replaced version of an artifact, and no message beyond `historyLength`.
 */
import { setImmediate as nextTurn } from 'node:timers/promises';
import QuickLRU from 'quick-lru';
import { taskNotFound } from '../protocol/errors.js';
import { limitHistory } from '../protocol/fold.js';
import type { Task } from '../protocol/types.js';
import { isoTime } from '../util/clock.js';
import type { Store, TaskRecord } from './contract.js';
import type { EntryType, Logged } from './entries.js';
import { typesFor } from './entry-types.js';
import { LOG_PAGE, LogFold, withRetryLinks } from './events.js';
import type { OutlineEntry } from './outline.js';

/** A task, or a part of its log, up to this size is cheap enough for each reader to load whole. */
export const SMALL_BYTES = 32 * 1024;

/** To outline an artifact, SQLite must read it from the file. So a page starts short, and grows while entries are small. */
const OUTLINE_PAGE = { first: 16, most: 256, bytes: 16 * 1024 * 1024 };
const MAX_CACHED_ENTRIES = 1000;

const HISTORY = typesFor('history');
const WITH_ARTIFACTS = typesFor('history', 'artifacts');
const WITH_ALL_PROGRESS = typesFor('history', 'artifacts', 'progress');

export type LogReader = Pick<Store, 'read' | 'outline'>;

export interface TaskView {
  /** False leaves the artifacts out. An id asks for that artifact, though others may come with it. */
  artifacts?: boolean | string;
  historyLength?: number | undefined;
}

/** The artifacts' outlines of the large tasks that were last read. A log only grows, so they are never out of date. */
const outlines = new WeakMap<LogReader, QuickLRU<string, { through: number; entries: OutlineEntry[] }>>();

/** Reads the task as it was when `record` was read. It rejects with `TASK_NOT_FOUND` if the task has been pruned since. */
export async function readTask(store: LogReader, record: TaskRecord, view: TaskView = {}): Promise<Task> {
  const { id, state, seq, statusSeq } = record;
  if (record.bytes > SMALL_BYTES) return readLargeTask(store, record, seq, view);
  const log = await store.read(id, { through: seq, types: view.artifacts === false ? HISTORY : WITH_ARTIFACTS });
  // Of all the progress that was reported, only the latest shows.
  if (state === 'TASK_STATE_WORKING') log.push(...(await store.read(id, { after: statusSeq - 1, through: statusSeq })));
  return foldWhole(record, log, view);
}

/** Reads the task as it was after the entry `seq`. */
export async function readTaskAt(
  store: LogReader,
  record: TaskRecord,
  seq: number,
  view: TaskView = {},
): Promise<Task> {
  if (record.bytes > SMALL_BYTES || seq > record.seq) return readLargeTask(store, record, seq, view);
  const task = foldWhole(record, await store.read(record.id, { through: seq, types: WITH_ALL_PROGRESS }), view);
  if (view.artifacts === false) delete task.artifacts;
  return task;
}

function foldWhole(record: TaskRecord, log: Logged[], { historyLength }: TaskView): Task {
  const { id, contextId, state } = record;
  if (log.length === 0) throw taskNotFound(id);
  const { task } = new LogFold({ id, contextId, status: { state } }).add(log);
  return limitHistory(withRetryLinks(task, record), historyLength);
}

async function readLargeTask(store: LogReader, record: TaskRecord, seq: number, view: TaskView): Promise<Task> {
  const { id, contextId, createdAt } = record;
  const { artifacts = true, historyLength } = view;
  const history = await readOutline(store, id, HISTORY, 0, seq);
  const versions = artifacts === false ? [] : await artifactOutline(store, record, seq);
  const statusSeq = await statusSeqAt(store, record, seq);
  const wanted = new Set([
    ...shownHistory(history, historyLength ?? Infinity, statusSeq),
    ...shownVersions(versions.filter(({ artifactId = artifacts }) => artifacts === true || artifactId === artifacts)),
  ]);
  const streamed = new Set(versions.flatMap((each) => (each.opensStream ? [each.artifactId] : [])));

  const fold = new LogFold({ id, contextId, status: { state: 'TASK_STATE_SUBMITTED', timestamp: isoTime(createdAt) } });
  const types = artifacts === false ? HISTORY : WITH_ARTIFACTS;
  /** The entries that are wanted and not yet read. A chunk is not outlined, so after a stream opens there are no gaps. */
  let range: { after: number; through: number } | undefined;
  let streaming = false;
  const readRange = async (before: number): Promise<void> => {
    if (range) await foldPages(store, id, fold, types, range.after, streaming ? before - 1 : range.through);
  };
  for (const each of [...history, ...versions].sort((a, b) => a.seq - b.seq)) {
    const { artifactId } = each;
    if (wanted.has(each)) {
      range = { after: range?.after ?? each.seq - 1, through: each.seq };
      streaming ||=
        each.type === 'artifact' && (artifactId === undefined || streamed.has(artifactId) || streamed.has(undefined));
    } else if (!streaming || each.bytes > SMALL_BYTES / 8) {
      await readRange(each.seq);
      range = streaming ? { after: each.seq, through: each.seq } : undefined;
      // An artifact keeps the place of its first version, so an empty one stands in for the version that is skipped.
      if (artifactId === undefined) continue;
      fold.add([{ seq: each.seq, at: 0, entry: { type: 'artifact', artifact: { artifactId, parts: [] } } }]);
    }
  }
  await readRange(seq + 1);

  // This last read also finds out whether the task was pruned between the others.
  if (history.some((each) => each.seq === statusSeq)) {
    if ((await store.outline(id, { after: 0, through: 1, types: HISTORY, limit: 1 })).length === 0)
      throw taskNotFound(id);
  } else {
    const progress = await store.read(id, { after: statusSeq - 1, through: statusSeq });
    if (progress.length === 0) throw taskNotFound(id);
    fold.add(progress);
  }
  return limitHistory(withRetryLinks(fold.task, record), historyLength);
}

/** The entries that hold the status, the metadata, and at least the last `length` messages. */
function shownHistory(history: OutlineEntry[], length: number, statusSeq: number): OutlineEntry[] {
  let messages = 0;
  return history.toReversed().filter(({ seq, type, addsMessage }) => {
    const shown = messages < length || type === 'noted' || (seq === statusSeq && type !== 'accepted');
    if (addsMessage) messages++;
    return shown;
  });
}

/** The entries that no later one has replaced. */
function shownVersions(versions: OutlineEntry[]): OutlineEntry[] {
  const replaced = new Set<string | undefined>();
  return versions.toReversed().filter(({ artifactId, mayAppend }) => {
    const shown = !replaced.has(artifactId);
    if (artifactId !== undefined && !mayAppend) replaced.add(artifactId);
    return shown;
  });
}

/** The position of the entry that set the status, as of the entry `seq`. */
async function statusSeqAt(store: LogReader, record: TaskRecord, seq: number): Promise<number> {
  if (record.statusSeq <= seq && seq <= record.seq) return record.statusSeq;
  const types: EntryType[] = ['accepted', 'working', 'question', 'ended'];
  const [status] = await store.outline(record.id, { after: 0, through: seq, types, limit: 1 });
  if (!status) throw taskNotFound(record.id);
  return status.seq;
}

async function artifactOutline(store: LogReader, { id, createdAt }: TaskRecord, seq: number): Promise<OutlineEntry[]> {
  const cache = outlines.get(store) ?? new QuickLRU({ maxSize: 32 });
  outlines.set(store, cache);
  const key = `${id} ${createdAt}`;
  const known = cache.get(key) ?? { through: 0, entries: [] };
  if (seq <= known.through) return known.entries.filter((each) => each.seq <= seq);
  const entries = known.entries.concat(await readOutline(store, id, ['artifact'], known.through, seq));
  if (entries.length <= MAX_CACHED_ENTRIES) cache.set(key, { through: seq, entries });
  return entries;
}

/** Reads an outline, oldest entry first. The event loop gets a turn between its pages. */
async function readOutline(
  store: LogReader,
  id: string,
  types: readonly EntryType[],
  after: number,
  through: number,
): Promise<OutlineEntry[]> {
  const entries: OutlineEntry[] = [];
  for (let limit = OUTLINE_PAGE.first; ;) {
    const page = await store.outline(id, { after, through: (entries.at(-1)?.seq ?? through + 1) - 1, types, limit });
    entries.push(...page);
    if (page.length < limit) return entries.reverse();
    const largest = Math.max(...page.map(({ bytes }) => bytes));
    limit = Math.min(limit * 2, OUTLINE_PAGE.most, Math.ceil(OUTLINE_PAGE.bytes / largest));
    await nextTurn();
  }
}

async function foldPages(
  store: LogReader,
  id: string,
  fold: LogFold,
  types: readonly EntryType[],
  after: number,
  through: number,
): Promise<void> {
  for (let position = after; position < through;) {
    const page = await store.read(id, { after: position, through, types, limit: LOG_PAGE });
    fold.add(page);
    position = page.at(-1)?.seq ?? through;
    if (position < through) await nextTurn();
  }
}
