/**
 * One message to an agent, and the wait until its task ends or asks a question. `RemoteTaskFollower` sends, re-attaches
 * and reads. This class makes that durable: it logs what the follower finds, lets the calling task be parked between
 * polls of a silent agent, and keeps a cancel of the remote task in the outbox.
 */
import type { CallFailed } from '../../client/failure.js';
import { checkAnswer } from '../../client/follow/answers.js';
import { MAX_DEPLOY_MS, mayBeProxy } from '../../client/follow/failures.js';
import { RemoteTaskFollower } from '../../client/follow/follower.js';
import type { StartingPoint } from '../../client/follow/opening.js';
import { answerMessage } from '../../client/reply.js';
import { waitAfter } from '../../client/retry.js';
import type { Peer } from '../../client/transports/transport.js';
import { isAsking } from '../../protocol/states.js';
import type { AckEntry, CallEntry, ExchangeResult, RetryEntry } from '../../store/call-entries.js';
import type { Logged } from '../../store/entries.js';
import type { NewOutboxEntry, OutboxChange } from '../../store/outbox.js';
import { backoff } from '../../util/backoff.js';
import { cancelEntry } from './callee.js';
import type { CallConnection } from './connection.js';
import { Exchange } from './exchange.js';

/** The calling task stays in memory, listening, until the agent has been silent this long. */
const MAX_SILENCE_MS = 30_000;
/** After that the remote task is polled. The interval is a share of the silence so far, within these bounds. */
const POLL = { share: 1 / 20, minMs: 6000, maxMs: 120_000 };
/** With no deadline, an agent that has accepted a task is given up after an outage this long. */
const MAX_OUTAGE_MS = 24 * 3_600_000;
/** Such an agent is retried with no limit on attempts, so never more often than this, whatever the call's policy. */
const MIN_BACKOFF = { delay: 100, maxDelay: 5000 };
/** The follower sends only once, because a resend must be logged first. */
const ONE_ATTEMPT = { attempts: 1, delay: 0, maxDelay: 0 };

export class AgentExchange extends Exchange {
  private ackCommitted = false;
  private mayHaveSent = false;

  override begin(entries: Logged<CallEntry>[]): void {
    this.mayHaveSent = entries.length > 0;
    this.ackCommitted = entries.some(({ entry }) => entry.event === 'ack');
    super.begin(entries);
  }

  override stop(ended: boolean): void {
    super.stop(ended);
    // The cancel is committed with the ack. If that commit never came, the remote task is cancelled from here.
    const taskId = this.log.ack?.taskId;
    if (ended && taskId && !this.ackCommitted) this.host.addToOutbox(this.cancelEntry(taskId, true));
  }

  protected hasTimedOut(overdue: boolean): boolean {
    // When the deadline passes before anyone answers the callee's question, the call logs an answer with no parts.
    const unanswered = this.plan.question !== undefined && this.log.submit.message.parts.length === 0;
    return unanswered || (overdue && !this.log.ack?.taskId);
  }

  protected hasTask(): boolean {
    return this.taskId !== undefined;
  }

  protected prepare(connection: CallConnection): void {
    if (!this.log.ack) this.awaitAck(connection);
    if ('url' in this.plan.callee && this.taskId === undefined) connection.delayStopUntilAck();
  }

  protected async run(connection: CallConnection): Promise<void> {
    const peer = (await this.reachCallee()) as Peer;
    if (!connection.isOpen()) return;
    const { log } = this;
    const follower = new RemoteTaskFollower(peer, {
      ...this.startingPoint(peer, connection),
      streaming: this.plan.streaming,
      resultOnly: true,
      signal: connection.signal,
      retry: ONE_ATTEMPT,
      onRetry: (error, wait) => connection.isOpen() && log.write(this.outageEntry(error, () => wait)),
    });
    this.mayHaveSent = true;
    const { view } = follower;
    for await (const event of follower.events()) {
      if (connection.state === 'abandoned' && view.id) this.host.addToOutbox(this.cancelEntry(view.id, true));
      if (!connection.isOpen()) return;
      if (!log.ack || (view.id && !log.ack.taskId)) this.acknowledge(peer, follower, connection);
      if (!view.status) continue;
      if (follower.isSettled()) break;
      log.writeStatus(view.status, view.status.message === view.workingMessage);
      if (!('task' in event)) log.lastHeardAt = this.now;
      this.listenOrPoll(connection);
      if (!connection.isOpen()) return;
    }
    if (connection.isOpen()) this.settle(view);
  }

  /** An agent that has taken the task was at the right address, so a proxy's refusal may be only a deploy. */
  protected override mayRetry(error: unknown): error is CallFailed {
    return super.mayRetry(error) || (this.taskId !== undefined && mayBeProxy(error));
  }

  protected nextRetry(error: CallFailed): RetryEntry | undefined {
    const { retry } = this.plan;
    if (this.taskId === undefined) return this.nextAttempt(error, this.lastFailure);
    const entry = this.outageEntry(error, (failures) =>
      Math.max(waitAfter(error, retry, failures), backoff(MIN_BACKOFF, failures)),
    );
    if (this.now - (entry.proxySince ?? this.now) >= MAX_DEPLOY_MS) return undefined;
    return this.deadline === Infinity && this.now - entry.since > MAX_OUTAGE_MS ? undefined : entry;
  }

  /** Before the ack the request stays open, because only its reply can say which task to cancel. */
  protected override giveUp(): void {
    this.connection?.close(this.log.ack ? 'abort' : 'abandon');
  }

  protected override fail(error: unknown): void {
    const { taskId } = this;
    super.fail(error, taskId === undefined ? [] : [{ put: this.cancelEntry(taskId, true) }]);
  }

  /** The remote task's id, once it is known. An answer knows it from the start. */
  private get taskId(): string | undefined {
    return this.log.ack?.taskId ?? this.log.submit.message.taskId;
  }

  /** The last failure of the current outage. A poll that succeeds is not logged, so after the ack it must be recent. */
  private get lastFailure(): RetryEntry | undefined {
    const { ack, pendingRetry } = this.log;
    return !ack || this.now - (pendingRetry?.until ?? 0) < POLL.maxMs ? pendingRetry : undefined;
  }

  /** Makes the entry for a failure once the task is known, with the time since which only a proxy has answered. */
  private outageEntry(error: CallFailed, wait: (failures: number) => number): RetryEntry {
    const previous = this.lastFailure;
    const entry = this.retryEntry(error, previous, wait);
    if (!mayBeProxy(error)) return entry;
    // A failure that comes a whole poll after the last retry was due follows a success.
    const unbroken = previous && this.now - previous.until < POLL.minMs;
    return { ...entry, proxySince: (unbroken ? previous.proxySince : undefined) ?? this.now };
  }

  /** Tells the follower what the log knows. Once an ack has named the task, the message is never sent again. */
  private startingPoint(peer: Peer, connection: CallConnection): StartingPoint {
    const { ack, submit, workingMessage } = this.log;
    const { message } = submit;
    if (ack) return { start: ack.taskId ?? { message }, answered: ack.answered, workingMessage };
    const beforeSend = (): void => {
      if (!connection.isOpen()) throw new Error('The call was given up before its message was sent.');
      if (message.taskId) this.watchAnswer(peer, connection);
    };
    return { start: { message }, question: this.plan.question, mayHaveSent: this.mayHaveSent, beforeSend };
  }

  /** Without a stream, the reply to an answer comes only when the work is done. The task shows sooner that it arrived. */
  private watchAnswer(peer: Peer, connection: CallConnection): void {
    const check = async (): Promise<void> => {
      const { message } = this.log.submit;
      const arrived = await checkAnswer(peer, message, this.plan.question, connection.signal).catch(() => undefined);
      if (!connection.isOpen() || this.log.ack) return;
      if (arrived) this.reconnectAt(0);
      else this.watchAnswer(peer, connection);
    };
    connection.setTimer(
      'silence',
      Math.min(MAX_SILENCE_MS, (this.plan.ackTimeout ?? Infinity) / 2),
      () => void check(),
    );
  }

  private acknowledge(peer: Peer, { view, answered }: RemoteTaskFollower, connection: CallConnection): void {
    const streamed = peer.streaming && this.plan.streaming;
    const task = view.status && { taskId: view.id, state: view.status.state, answered };
    const outbox = task ? [{ put: this.cancelEntry(task.taskId, false) }] : [];
    const entry: AckEntry = {
      type: 'call',
      event: 'ack',
      op: this.plan.op,
      endpoint: peer.endpoint,
      streamed,
      ...task,
    };
    this.log.write(entry, outbox, () => (this.ackCommitted = true));
    connection.acknowledged();
    this.throttled.accepted();
    // More Messages may follow the first, and the next process could not re-attach to them.
    if (!task && 'url' in this.plan.callee) connection.delayStopUntilAck();
  }

  private listenOrPoll(connection: CallConnection): void {
    const timeLeft = this.log.lastHeardAt + MAX_SILENCE_MS - this.now;
    if (this.now >= this.deadline) this.timeOut('TIMEOUT');
    else if (timeLeft <= 0) this.pollLater();
    else connection.setTimer('silence', timeLeft, () => this.pollLater());
  }

  private pollLater(): void {
    const wait = Math.min(Math.max((this.now - this.log.lastHeardAt) * POLL.share, POLL.minMs), POLL.maxMs);
    this.reconnectAt(this.now + Math.ceil(wait));
  }

  private reconnectAt(time: number): void {
    this.connection?.close('abort');
    this.connectAt(time);
  }

  private settle({ task, message }: ExchangeResult): void {
    const state = task?.status.state;
    // The agent was told the deadline, and may have been the first to notice it.
    if (state && state !== 'TASK_STATE_COMPLETED' && this.now >= this.deadline) return this.timeOut('TIMEOUT');
    // Of the history, only the agent's last message is kept, or the one that has its answer.
    const said = task && answerMessage(task);
    const last = said && said !== task.status.message ? [said] : task?.history?.slice(-1);
    const history = last?.filter(({ role }) => role === 'ROLE_AGENT');
    const outbox: OutboxChange[] =
      state && isAsking(state) ? [] : [{ drop: { kind: 'cancel', id: this.plan.outboxId } }];
    const failure = state === 'TASK_STATE_FAILED' || state === 'TASK_STATE_REJECTED' ? state : undefined;
    this.complete({ task: task && { ...task, history }, message }, outbox, failure);
  }

  private cancelEntry(taskId: string, due: boolean): NewOutboxEntry {
    return cancelEntry(this.plan.outboxId, this.plan.callee, taskId, due);
  }
}
