import { setImmediate as nextTurn } from 'node:timers/promises';
import QuickLRU from 'quick-lru';
import { isAsking, TASK_STATES } from '../protocol/states.js';
import type { Artifact, Part } from '../protocol/types.js';
import type { Store, TaskRecord } from '../store/contract.js';
import type { AcceptedEntry, Entry, StoredError } from '../store/entries.js';
import { LOG_PAGE } from '../store/events.js';
import { describePause, stepName } from '../timeline/annotations.js';
import { stackTraceOf } from '../timeline/stack-trace.js';
import { pathOf, type ServedAgents } from './agents.js';
import type {
  ErrorView,
  LogEntry,
  LogPage,
  MessagePage,
  TaskDetail,
  TaskFilter,
  TaskPage,
  TaskRow,
  TaskRows,
} from './api.js';
import { logRows, stepTitle } from './log-rows.js';
import { readMessagePart, readMessages, readStatus } from './messages.js';
import { throwNotFound } from './not-found.js';
import { findTask } from './operations/operation.js';
import type { AdminQueries } from './queries/contract.js';
import { readRunningSteps } from './running-steps.js';
import { summarizeParts } from './summaries.js';
import { TaskLogReader } from './task-log-reader.js';

const PAGE_SIZE = 50;
const MAX_TRACE_LENGTH = 20_000;

export interface TasksOptions {
  store: Store;
  served: ServedAgents;
  /** Returns the URL path below which the parts of a task's artifacts and messages are served. */
  partsPath: (taskId: string) => string;
}

/** Lists tasks across agents and owners, and reads one task's details, artifacts and log. */
export class Tasks {
  /** The summaries of first messages are cached, because such a message may be megabytes long and never changes. */
  private readonly summaries = new QuickLRU<string, string>({ maxSize: 2000 });
  private readonly readers = new QuickLRU<string, TaskLogReader>({ maxSize: 3 });

  constructor(
    private readonly options: TasksOptions,
    private readonly queries: AdminQueries,
  ) {}

  async list(filter: Omit<TaskFilter, 'page'> & { page?: number }): Promise<TaskPage> {
    const { agent, state, context: contextId, since, until, page: before } = filter;
    const states = state === 'asking' ? TASK_STATES.filter(isAsking) : state && [state];
    const { tasks, next } = await this.queries.search({
      agent,
      states,
      contextId,
      since,
      until,
      before,
      limit: PAGE_SIZE,
    });
    return { tasks: await this.rows(tasks), next: next?.toString() ?? null, asking: await this.queries.asking() };
  }

  async byIds(ids: string[]): Promise<TaskRows> {
    if (ids.length === 0) return { tasks: [] };
    return { tasks: await this.rows((await this.queries.search({ ids, limit: ids.length })).tasks) };
  }

  async rows(tasks: TaskRecord[]): Promise<TaskRow[]> {
    const rows: TaskRow[] = [];
    for (const task of tasks) rows.push(await this.row(task));
    return rows;
  }

  private record(id: string): Promise<TaskRecord> {
    return findTask({ reader: this.options.store }, id);
  }

  async detail(id: string): Promise<TaskDetail> {
    const task = await this.record(id);
    const { seq, deadline, dueAt, node } = task;
    const reader = await this.reader(task, seq);
    const { pause, views, cause = pause?.error } = reader;
    const failed = await reader.failedOperations(task);
    const running = await readRunningSteps(this.options.store, task);
    // The page calls agents as the caller `local`, so it can answer only that caller's tasks.
    const served = task.owner === 'local' ? this.options.served.get(task.agent) : undefined;
    return {
      ...(await this.row(task)),
      seq,
      deadline,
      dueAt,
      node,
      ...(await readStatus(this.options.store, task, this.options.partsPath(task.id))),
      cause: errorView(cause),
      usage: reader.tokens.total,
      failures: failed.map(({ key, attempts, error }) => ({
        key,
        name: stepName(key),
        attempts,
        error: errorView(error),
      })),
      pause: task.pause && pause ? { since: task.pause.at, why: describePause(pause) } : undefined,
      runningSteps: running.map(({ op, attempt, startedAt }) => ({ op, title: stepTitle(op, attempt), startedAt })),
      ...views,
      agentPath: served && pathOf(served),
    };
  }

  async artifacts(id: string): Promise<Artifact[]> {
    const task = await this.record(id);
    return (await this.reader(task, task.seq)).artifacts;
  }

  async messages(id: string, after: number): Promise<MessagePage> {
    const task = await this.record(id);
    return readMessages(this.options.store, task, after, this.options.partsPath(task.id));
  }

  async messagePart(id: string, place: Record<'seq' | 'message' | 'part', number>): Promise<Part | undefined> {
    return readMessagePart(this.options.store, await this.record(id), place);
  }

  async log(id: string, after: number): Promise<LogPage> {
    const task = await this.record(id);
    const page = after < task.seq ? await this.options.store.read(task.id, { after, limit: LOG_PAGE }) : [];
    const through = page.at(-1)?.seq ?? after;
    return { rows: page.length > 0 ? logRows(task, page, await this.reader(task, through)) : [], through };
  }

  async entry(id: string, seq: number): Promise<LogEntry> {
    const task = await this.record(id);
    if (seq < 1 || seq > task.seq) throwNotFound('entry');
    return ((await this.entryAt(task.id, seq)) as LogEntry | undefined) ?? throwNotFound('entry');
  }

  private async entryAt(id: string, seq: number): Promise<Entry | undefined> {
    return (await this.options.store.read(id, { after: seq - 1, through: seq }))[0]?.entry;
  }

  private reader(task: TaskRecord, seq: number): Promise<TaskLogReader> {
    const { store, partsPath } = this.options;
    const reader = this.readers.get(task.id) ?? new TaskLogReader(store, task, partsPath(task.id));
    this.readers.set(task.id, reader);
    return reader.readThrough(seq);
  }

  private async row(task: TaskRecord): Promise<TaskRow> {
    const { id, agent, owner, contextId, correlationId, state, version, retryOf, retriedAs, createdAt, statusAt } =
      task;
    const gist = await this.summaryOf(task);
    return {
      id,
      agent,
      owner,
      contextId,
      correlationId,
      state,
      paused: task.pause !== null,
      version,
      tags: task.tags ?? {},
      retryOf,
      retriedAs,
      createdAt,
      statusAt,
      gist,
    };
  }

  private async summaryOf({ id, bytes }: TaskRecord): Promise<string> {
    const known = this.summaries.get(id);
    if (known !== undefined) return known;
    // Yield before reading a large task, so that a page of them does not block the event loop.
    if (bytes > LOG_PAGE.bytes / PAGE_SIZE) await nextTurn();
    const summary = summarizeParts(((await this.entryAt(id, 1)) as AcceptedEntry | undefined)?.message.parts);
    // The summary is copied, because a slice of a string keeps the whole string in memory.
    this.summaries.set(id, structuredClone(summary));
    return summary;
  }
}

function errorView(error: StoredError | undefined): ErrorView | undefined {
  return (
    error && {
      message: error.message.slice(0, MAX_TRACE_LENGTH),
      trace: stackTraceOf(error).slice(0, MAX_TRACE_LENGTH),
    }
  );
}
