/**
 * One message to another agent, and the wait until its task ends or asks something. The log says how far it has got.
 *
 *   submit ──▶ send ──▶ ack ──▶ listen ──▶ result
 *               ▲ │              ▲ │
 *              retry             poll, with the run parked in between
 *
 * The message is logged before it goes, so every resend is the same. After the ack it is never sent again.
 */
import { statusKey } from '../client/catch-up.js';
import { CallFailed, isPassing } from '../client/failure.js';
import { Following, type FollowingOptions } from '../client/following.js';
import { waitAfter } from '../client/time-limit.js';
import type { Peer } from '../client/transport.js';
import type { RetryPolicy } from '../protocol/backoff.js';
import { systemClock } from '../protocol/clock.js';
import { readParts, throughJson } from '../protocol/content.js';
import { isAsking, isSettled } from '../protocol/states.js';
import type { Json, TaskStatus } from '../protocol/types.js';
import type { AckEntry, CallEntry, Exchanged, RetryEntry, SubmitEntry } from '../store/call-entries.js';
import type { CursorChange, NewCursor } from '../store/cursors.js';
import type { Logged, ResultEntry } from '../store/entries.js';
import { cancelCursor, type Callee } from './callee.js';
import type { Host } from './host.js';
import type { Journal } from './journal.js';
import { Line } from './line.js';
import { storeError } from './stored-errors.js';

/** The run stays in memory, listening, until the agent has been silent this long. */
const SILENCE = 30_000;
/** After that the task is polled, at this share of the silence so far. */
const POLL = { share: 1 / 20, least: 6000, most: 120_000 };
/** A task that finished while we were down still counts, so past the deadline it gets this long for a last look. */
const LAST_LOOK = 1000;
/** With no deadline, an agent that took a task is given up after an outage this long. */
const LONGEST_OUTAGE = 24 * 3_600_000;
const LOGGED = { statuses: 100, noteLength: 1000 };
const ONE_TRY = { attempts: 1, delay: 0, maxDelay: 0 };

export interface ExchangePlan {
  op: string;
  callee: Callee;
  /** Called only if the log has no submit yet. */
  submission: (now: number) => Omit<SubmitEntry, 'type' | 'event' | 'op'>;
  /** Names the remote task's cancel among the cursors. */
  cursorId: string;
  retry: RetryPolicy;
  ackTimeout: number | undefined;
  streaming: boolean;
  /** The `statusKey` of the question that this message answers. */
  answers?: string | undefined;
}

export class Exchange {
  private submit!: SubmitEntry;
  private ack: AckEntry | undefined;
  private ackCommitted = false;
  private lastRetry: RetryEntry | undefined;
  private lastStatus: string | undefined;
  private statuses = 0;
  private newsAt = 0;
  private line: Line | undefined;

  constructor(
    private readonly plan: ExchangePlan,
    private readonly host: Host,
    private readonly journal: Journal,
  ) {}

  begin(log: Logged<CallEntry>[]): void {
    for (const { at, entry } of log) this.note(entry, at);
    this.ackCommitted = this.ack !== undefined;
    if (log.length > 0) return this.resumeAt(this.lastRetry?.until ?? 0);
    this.write({ type: 'call', event: 'submit', op: this.plan.op, ...this.plan.submission(this.now) }, [], () =>
      this.connect(),
    );
  }

  /** Once the task has `ended` no replay will follow, so a remote task that the log lacks is cancelled from here. */
  stop(ended: boolean): void {
    this.line?.close(ended && !this.ack ? 'unwanted' : 'cut');
    if (ended && this.ack?.taskId && !this.ackCommitted) this.host.owe(this.cancel(this.ack.taskId, true));
  }

  private get deadline(): number {
    return this.submit.until ?? Infinity;
  }

  private get now(): number {
    return this.host.clock.now();
  }

  private note(entry: CallEntry, at: number): void {
    if (entry.event === 'submit') this.submit = entry;
    else if (entry.event === 'retry') this.lastRetry = entry;
    else {
      this.newsAt = at;
      this.lastRetry = undefined;
      if (entry.event === 'ack') this.ack = entry;
      else [this.lastStatus, this.statuses] = [entry.key, this.statuses + 1];
    }
  }

  private resumeAt(time: number): void {
    this.journal.wait(Math.min(time, this.deadline), () => this.connect());
  }

  private connect(): void {
    const { host, plan } = this;
    if (host.stopping) return this.journal.leave();
    const left = this.deadline - this.now;
    if (left <= 0 && !this.ack?.taskId) return this.timeOut('TIMEOUT');

    // A remote agent takes real time, even under a test's clock.
    const remote = 'url' in plan.callee;
    const line = (this.line = new Line(this.journal, remote ? systemClock : host.clock, host.closing, remote));
    if (!this.ack) line.awaitAck(plan.ackTimeout ?? Infinity, () => this.timeOut('NO_ACKNOWLEDGEMENT'));
    line.after('deadline', left > 0 ? left : LAST_LOOK, () => this.timeOut('TIMEOUT'));
    void this.converse(line)
      .catch((error: unknown) => line.state === 'open' && this.failed(error))
      .finally(() => line.release());
  }

  private async converse(line: Line): Promise<void> {
    const peer = await this.host.reach(this.plan.callee);
    if (line.state !== 'open') return;
    const { message } = this.submit;
    try {
      await this.follow(peer, this.ack?.taskId ?? { message }, line);
    } catch (error) {
      // An answer is refused when the task has moved on without it, or took it just before a crash.
      if (this.ack || !message.taskId || !(error instanceof CallFailed) || error.kind !== 'semantic') throw error;
      const { status } = await peer.get({ id: message.taskId }, line.signal);
      if (statusKey(status) === this.plan.answers) throw error;
      await this.follow(peer, message.taskId, line);
    }
  }

  private async follow(peer: Peer, start: FollowingOptions['start'], line: Line): Promise<void> {
    const following = new Following(peer, {
      start,
      streaming: this.plan.streaming,
      signal: line.signal,
      answered: this.ack?.answered,
      retry: ONE_TRY,
      onRetry: (error, wait) => line.state === 'open' && this.write(this.retryAfter(error, () => wait)),
    });
    const { view } = following;
    for await (const event of following.events()) {
      if (line.state === 'unwanted' && view.id) this.host.owe(this.cancel(view.id, true));
      if (line.state !== 'open') return;
      if (!this.ack) this.acknowledge(peer, following, line);
      if (!view.status || following.isSettled()) break;
      this.logStatus(view.status);
      if (!('task' in event)) this.newsAt = this.now;
      if (this.now >= this.deadline) return this.timeOut('TIMEOUT');
      if (this.now >= this.newsAt + SILENCE) return this.pollLater();
      line.after('silence', this.newsAt + SILENCE - this.now, () => this.pollLater());
    }
    if (line.state === 'open') this.settle(view);
  }

  private acknowledge({ endpoint, streaming }: Peer, { view, answered }: Following, line: Line): void {
    const streamed = streaming && this.plan.streaming;
    const task = view.status && { taskId: view.id, state: view.status.state, answered };
    const cursors = task ? [{ put: this.cancel(task.taskId, false) }] : [];
    const entry: AckEntry = { type: 'call', event: 'ack', op: this.plan.op, endpoint, streamed, ...task };
    this.write(entry, cursors, () => (this.ackCommitted = true));
    line.acknowledged();
  }

  private logStatus(status: TaskStatus): void {
    const { state, message } = status;
    const key = statusKey(status);
    if (key === this.lastStatus || isSettled(state) || state === 'TASK_STATE_SUBMITTED') return;
    if (this.statuses >= LOGGED.statuses) return;
    const note = message && readParts(message.parts).text.slice(0, LOGGED.noteLength);
    this.write({ type: 'call', event: 'status', op: this.plan.op, state, note, key });
  }

  private pollLater(): void {
    this.line?.close('cut');
    const wait = Math.min(Math.max((this.now - this.newsAt) * POLL.share, POLL.least), POLL.most);
    this.resumeAt(this.now + Math.ceil(wait));
  }

  private failed(error: unknown): void {
    this.line?.close('cut');
    if (!isPassing(error)) return this.fail(error);
    if (this.now >= this.deadline) return this.timeOut('TIMEOUT');
    const { retry } = this.plan;
    const entry = this.retryAfter(error, (failures) => waitAfter(error, retry, failures));
    const spent = this.ack
      ? this.deadline === Infinity && this.now - entry.since > LONGEST_OUTAGE
      : entry.attempt >= retry.attempts;
    if (spent) return this.fail(error);
    this.write(entry);
    this.resumeAt(entry.until);
  }

  private retryAfter(error: Error, wait: (failures: number) => number): RetryEntry {
    // A poll that went well is not logged, so after the ack only a recent failure can belong to this outage.
    const { lastRetry, now } = this;
    const before = !this.ack || now - (lastRetry?.until ?? 0) < POLL.most ? lastRetry : undefined;
    const attempt = (before?.attempt ?? 0) + 1;
    const times = { since: before?.since ?? now, until: now + wait(attempt) };
    return { type: 'call', event: 'retry', op: this.plan.op, attempt, reason: error.message, ...times };
  }

  private settle({ task, message }: Exchanged): void {
    const state = task?.status.state;
    // The agent was told the deadline, and may have been the first to notice it.
    if (state && state !== 'TASK_STATE_COMPLETED' && this.now >= this.deadline) return this.timeOut('TIMEOUT');
    this.line?.close('done');
    const history = task?.history?.slice(-1).filter(({ role }) => role === 'ROLE_AGENT');
    const value: Exchanged = { task: task && { ...task, history }, message, until: this.submit.until };
    const cursors: CursorChange[] =
      state && isAsking(state) ? [] : [{ drop: { kind: 'cancel', id: this.plan.cursorId } }];
    this.finish({ value: throughJson<unknown>(value) as Json }, cursors);
  }

  private timeOut(reason: 'TIMEOUT' | 'NO_ACKNOWLEDGEMENT'): void {
    this.line?.close(this.ack ? 'cut' : 'unwanted');
    const what = reason === 'TIMEOUT' ? 'gave no result by the deadline' : 'did not acknowledge the message in time';
    this.fail(new CallFailed('timeout', reason, `${this.submit.recipient} ${what}.`));
  }

  private fail(error: unknown): void {
    const taskId = this.ack?.taskId ?? this.submit.message.taskId;
    this.finish({ error: storeError(error) }, taskId === undefined ? [] : [{ put: this.cancel(taskId, true) }]);
  }

  private finish(outcome: Pick<ResultEntry, 'value' | 'error'>, cursors: CursorChange[]): void {
    this.journal.work(() => this.host.append([{ type: 'result', op: this.plan.op, ...outcome }], { cursors }));
  }

  private write(entry: CallEntry, cursors?: CursorChange[], committed?: () => void): void {
    this.note(entry, this.now);
    this.journal.work(() => this.host.append([entry], { cursors }).then(committed));
  }

  private cancel(taskId: string, due: boolean): NewCursor {
    return cancelCursor(this.plan.cursorId, this.plan.callee, taskId, due);
  }
}
