/**
 * An exchange is one message to a callee, and the durable wait for its outcome. The log says how far it has got.
 *
 *   submit ──▶ connect ──▶ ack ──▶ status … ──▶ result
 *                ▲ │
 *               retry
 *
 * The message is logged before it is sent, so every resend is the same. This class has what all exchanges share: the
 * deadline, the retries and the result. agent-exchange.ts and tool-exchange.ts say what happens on a connection, and
 * back-pressure/ when a new message may be sent.
 */
import type { Span } from '@opentelemetry/api';
import { CallFailed, isRetryable } from '../../client/failure.js';
import { waitAfter } from '../../client/retry.js';
import { isTerminal } from '../../protocol/states.js';
import type { Json } from '../../protocol/types.js';
import type { CallEntry, ExchangeResult, RetryEntry, SubmitEntry } from '../../store/call-entries.js';
import type { Logged } from '../../store/entries.js';
import type { OutboxChange } from '../../store/outbox.js';
import type { RetryPolicy } from '../../util/backoff.js';
import { systemClock } from '../../util/clock.js';
import { throughJson } from '../../util/json.js';
import type { LimitKey } from '../api/limit.js';
import type { Host } from '../replay/host.js';
import type { Replayer } from '../replay/replayer.js';
import { storeError } from '../replay/stored-errors.js';
import { endSpan, headersOf } from '../spans.js';
import { ThrottledCall } from './back-pressure/throttled-call.js';
import type { Callee } from './callee.js';
import { CallConnection } from './connection.js';
import { ExchangeLog } from './exchange-log.js';
import { ANSWER_RULES } from './first-rules.js';
import type { Forwarding } from './forwarding.js';
import type { Relay } from './relay.js';

/** A remote task that finished while this node was down still counts, so past the deadline it is read for this long. */
const FINAL_CHECK_MS = 1000;

/** What an exchange sends, to whom, and how. */
export interface ExchangePlan {
  op: string;
  callee: Callee;
  /** Makes the submit entry. It is called only if the log has none yet. */
  submission: (now: number) => Omit<SubmitEntry, 'type' | 'event' | 'op'>;
  /** The id of the outbox entry that cancels the remote task. */
  outboxId: string;
  retry: RetryPolicy;
  ackTimeout: number | undefined;
  streaming: boolean;
  limits: LimitKey[] | undefined;
  /** The call's deadline, if an earlier exchange has fixed it. */
  until: number | undefined;
  /** The `statusKey` of the question that this message answers. */
  question?: string | undefined;
  /** Why the question gets no answer, if the reason is not the deadline. */
  unanswered?: CallFailed | undefined;
  /** Is told of the message, if an earlier execution has logged it. */
  onLogged?: (submit: SubmitEntry) => void;
  idleTimeout?: number | undefined;
  /** Whether the call sends its message again if the task is lost. */
  resends?: boolean;
  relay?: Relay | undefined;
  /** Whether this is the call's first message ever, so that nothing can have been passed on before it. */
  first?: boolean;
  /** Its request is the one whose message this exchange sends. `replica` has the task that the message answers. */
  forwarding?: (Forwarding & { replica: string | undefined }) | undefined;
}

export abstract class Exchange {
  protected readonly log: ExchangeLog;
  protected connection: CallConnection | undefined;
  protected readonly throttled: ThrottledCall;
  private span: Span | undefined;
  /** How many refusals have spent no attempt. They still lengthen the backoff. */
  private freeRefusals = 0;

  constructor(
    protected readonly plan: ExchangePlan,
    protected readonly host: Host,
    private readonly replayer: Replayer,
  ) {
    this.log = new ExchangeLog(plan.op, host, replayer);
    this.throttled = new ThrottledCall(host.throttles, plan.callee);
  }

  /** Starts the exchange, or resumes it from the entries that the log already has for it. */
  begin(entries: Logged<CallEntry>[]): void {
    this.log.restore(entries);
    if (entries.length > 0) return this.connectAt(0);
    const { op, submission } = this.plan;
    this.log.write({ type: 'call', event: 'submit', op, ...submission(this.now) }, [], () => this.connect());
  }

  /** Stops with the execution. `ended` says that the calling task has ended, so that no replay will follow. */
  stop(ended: boolean): void {
    this.closeSpan();
    if (ended) this.giveUp();
    else this.connection?.close('abort');
    this.throttled.leave(!ended);
  }

  /** Whether to time out instead of connecting. `overdue` says that the deadline has passed. */
  protected abstract hasTimedOut(overdue: boolean): boolean;

  /** Whether the callee has a task for this call, so that a connection brings it no new work. */
  protected abstract hasTask(): boolean;

  /** Sets up a new connection before the callee is reached. */
  protected abstract prepare(connection: CallConnection): void;

  /** Talks to the callee until the exchange has its result or the connection is closed. What it throws may be retried. */
  protected abstract run(connection: CallConnection): Promise<void>;

  /** Returns the entry for the next attempt after a retryable failure, or undefined if there is to be none. */
  protected abstract nextRetry(error: CallFailed): RetryEntry | undefined;

  protected mayRetry(error: unknown): error is CallFailed {
    return isRetryable(error);
  }

  protected retriesSpent(error: CallFailed): void {
    this.fail(error);
  }

  /** Closes the connection, because nobody waits for the result any more. */
  protected giveUp(): void {
    this.connection?.close('abort');
  }

  protected get callee(): Callee {
    return this.plan.callee;
  }

  protected get deadline(): number {
    return this.log.submit.until ?? Infinity;
  }

  protected get now(): number {
    return this.host.clock.now();
  }

  /** Connects at this time or when a logged retry is due, whichever is later. The task may be parked until then. */
  protected connectAt(time: number): void {
    const due = Math.max(time, this.log.pendingRetry?.until ?? 0);
    this.replayer.wait(Math.min(due, this.deadline), () => this.connect());
  }

  protected reachCallee(): ReturnType<Host['reach']> {
    this.span ??= this.host.spans.call(this.log.submit.recipient);
    return this.host.reach({ trace: headersOf(this.span), ...this.callee });
  }

  protected awaitAck(connection: CallConnection): void {
    connection.awaitAck(this.plan.ackTimeout ?? Infinity, () => this.timeOut('NO_ACKNOWLEDGEMENT'));
  }

  /** Makes the entry for a failure of a message that the callee has not taken, unless the attempts are spent. */
  protected nextAttempt(error: CallFailed, previous: RetryEntry | undefined): RetryEntry | undefined {
    const { retry } = this.plan;
    if (previous && this.throttled.isOnlyBusy(error, this.log.lastRetryAt, this.now)) {
      const wait = waitAfter(error, retry, ++this.freeRefusals);
      return { ...this.log.retryEntry(error, previous, () => wait), attempt: previous.attempt };
    }
    const entry = this.log.retryEntry(error, previous, (failures) => waitAfter(error, retry, failures));
    return entry.attempt < retry.attempts ? entry : undefined;
  }

  /** Logs the callee's reply as the result. `failure` marks the span, if the reply is a task that failed. */
  protected complete(result: ExchangeResult, outbox: OutboxChange[] = [], failure?: string): void {
    this.connection?.close('done');
    this.throttled.accepted();
    this.throttled.leave();
    this.closeSpan(failure);
    const value: ExchangeResult = Object.assign({}, result, { until: this.log.submit.until, rules: ANSWER_RULES });
    const state = result.task?.status.state ?? 'TASK_STATE_COMPLETED';
    // A proxy's task ends as the agent's did, with the same artifacts.
    const failed = isTerminal(state) && state !== 'TASK_STATE_COMPLETED' && !this.plan.forwarding;
    this.log.writeResult({ value: throughJson<unknown>(value) as Json }, outbox, failed ? this.withdrawal : undefined);
  }

  protected timeOut(reason: 'TIMEOUT' | 'NO_ACKNOWLEDGEMENT'): void {
    this.giveUp();
    const what = reason === 'TIMEOUT' ? 'gave no result by the deadline' : 'did not acknowledge the message in time';
    this.fail(new CallFailed('timeout', reason, `${this.log.submit.recipient} ${what}.`));
  }

  /** Logs an error as the result. */
  protected fail(error: unknown, outbox: OutboxChange[] = []): void {
    this.throttled.leave();
    this.closeSpan(error instanceof CallFailed ? error.reason : 'Error');
    this.log.writeResult({ error: storeError(error) }, outbox, this.withdrawal);
  }

  /** The task may go on after a failed call, and half an artifact must not become part of its answer. */
  private get withdrawal(): (() => Promise<void>) | undefined {
    const { relay } = this.plan;
    return relay?.withdraw.bind(relay);
  }

  private connect(): void {
    const { host, replayer } = this;
    if (host.stopping) return replayer.unload();
    const timeLeft = this.deadline - this.now;
    if (this.plan.unanswered && this.log.submit.message.parts.length === 0) return this.fail(this.plan.unanswered);
    if (this.hasTimedOut(timeLeft <= 0)) return this.timeOut('TIMEOUT');

    // A remote callee takes real time, even under a test's clock.
    const remote = !('agent' in this.plan.callee);
    const connection = new CallConnection(replayer, remote ? systemClock : host.clock, host.closing, remote);
    this.connection = connection;
    connection.setTimer('deadline', timeLeft > 0 ? timeLeft : FINAL_CHECK_MS, () => this.timeOut('TIMEOUT'));
    const turn = this.takePlace();
    void (turn ? this.startAfter(turn, connection) : this.start(connection))
      .catch((error: unknown) => connection.isOpen() && this.retryOrFail(error))
      .finally(() => connection.release());
  }

  /** Returns a promise if the call is held back. Nothing holds back what an agent needs to finish a task that it has. */
  private takePlace(): Promise<CallFailed | undefined> | undefined {
    const { messageId } = this.log.submit.message;
    if (!this.hasTask()) return this.throttled.enter(messageId);
    this.throttled.resume(messageId);
    return undefined;
  }

  /** Until its turn, the call has no concurrency slot, its `ackTimeout` does not run, and no shutdown waits for it. */
  private async startAfter(turn: Promise<CallFailed | undefined>, connection: CallConnection): Promise<void> {
    const refusal = await turn;
    if (!connection.isOpen()) return;
    if (refusal) throw refusal;
    if (!this.host.stopping) return this.start(connection);
    connection.close('abort');
    this.throttled.leave();
    this.replayer.unload();
  }

  private start(connection: CallConnection): Promise<void> {
    this.prepare(connection);
    return this.run(connection);
  }

  private retryOrFail(error: unknown): void {
    this.throttled.failed(error);
    this.connection?.close('abort');
    if (!this.mayRetry(error)) return this.fail(error);
    if (this.now >= this.deadline) return this.timeOut('TIMEOUT');
    const entry = this.nextRetry(error);
    if (!entry) return this.retriesSpent(error);
    this.log.write(entry);
    this.connectAt(entry.until);
  }

  private closeSpan(failure?: string): void {
    if (this.span) endSpan(this.span, failure);
    this.span = undefined;
  }
}
