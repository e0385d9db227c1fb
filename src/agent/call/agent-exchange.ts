/**
 * One message to an agent, and the wait until its task ends or asks a question. `RemoteTaskFollower` sends, re-attaches
 * and reads. This class makes that durable: it logs what the follower finds, lets the calling task be parked between
 * polls of a silent agent, and keeps a cancel of the remote task in the outbox.
 */
import { CallFailed, isOverload, isUnconnected } from '../../client/failure.js';
import { checkAnswer } from '../../client/follow/answers.js';
import { mayBeProxy } from '../../client/follow/failures.js';
import { RemoteTaskFollower } from '../../client/follow/follower.js';
import type { StartingPoint } from '../../client/follow/opening.js';
import type { TaskView } from '../../client/follow/task-view.js';
import { answerMessage } from '../../client/reply.js';
import type { Peer } from '../../client/transports/transport.js';
import { isAsking } from '../../protocol/states.js';
import type { Artifact } from '../../protocol/types.js';
import type { AckEntry, CallEntry, ExchangeResult, RetryEntry } from '../../store/call-entries.js';
import type { Logged } from '../../store/entries.js';
import type { NewOutboxEntry, OutboxChange } from '../../store/outbox.js';
import { unlessAborted } from '../../util/abort.js';
import { cancelEntry, type Callee } from './callee.js';
import type { CallConnection } from './connection.js';
import { Exchange } from './exchange.js';
import { forwardedRequest } from './forwarding.js';
import { Outages } from './outages.js';
import { Route } from './route.js';
import { MAX_SILENCE_MS, RELAY_SILENCE_MS, Silence } from './silence.js';

/** The follower sends only once, because a resend must be logged first. */
const ONE_ATTEMPT = { attempts: 1, delay: 0, maxDelay: 0 };

export class AgentExchange extends Exchange {
  private ackCommitted = false;
  private mayHaveSent = false;
  private route: Route | undefined;
  private readonly outages = new Outages(this.plan, this.log, this.host.clock);
  private readonly silence = new Silence(this.plan, this.log);

  override begin(entries: Logged<CallEntry>[]): void {
    const { forwarding, question, resends } = this.plan;
    // Some agents that have forgotten a task take an answer to it for a new request, so the task is read first.
    this.mayHaveSent = entries.length > 0 || (question !== undefined && (resends === true || forwarding !== undefined));
    const [ack] = entries.flatMap(({ entry }) => (entry.event === 'ack' ? entry : [])).slice(-1);
    this.ackCommitted = ack !== undefined;
    this.route = forwarding && new Route(forwarding.replicas, this.host, ack?.replica ?? forwarding.replica);
    super.begin(entries);
  }

  override stop(ended: boolean): void {
    super.stop(ended);
    this.route?.leave();
    // The cancel is committed with the ack. If that commit never came, the remote task is cancelled from here.
    const taskId = this.log.ack?.taskId;
    if (ended && taskId && !this.ackCommitted) this.host.addToOutbox(this.cancelEntry(taskId, true));
  }

  protected override get callee(): Callee {
    const replica = this.route?.callee;
    const extensions = this.plan.forwarding?.request.extensions;
    return replica ? Object.assign({}, replica, { extensions }) : this.plan.callee;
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
    const { log, route } = this;
    const { relay } = this.plan;
    if (log.sending && !this.hasTask()) {
      this.lose('may have the message already');
      return;
    }
    this.outages.connectedAt = this.now;
    const passedOn = relay && (await this.passedOn());
    if (route) await route.enter(this.hasTask() ? undefined : log.submit.message.contextId);
    const peer = (await this.reachCallee()) as Peer;
    const startingPoint = await this.startingPoint(peer, connection);
    const once = route && !this.plan.resends && !this.hasTask();
    if (once && connection.isOpen()) await unlessAborted(log.writeSending(), connection.signal);
    if (!connection.isOpen()) {
      route?.leave();
      return;
    }
    let failing = false;
    const follower: RemoteTaskFollower = new RemoteTaskFollower(peer, {
      passedOn,
      ...startingPoint,
      streaming: this.plan.streaming,
      resultOnly: true,
      signal: connection.signal,
      retry: ONE_ATTEMPT,
      onRetry: (error, wait) => {
        if (!connection.isOpen()) return;
        log.write(this.outages.entryFor(error, () => wait));
        if (relay && !failing) this.listenOrPoll(connection, follower.view, RELAY_SILENCE_MS.failing);
        failing = true;
      },
    });
    this.mayHaveSent = true;
    if (route) route.sent = true;
    const { view } = follower;
    for await (const event of follower.events()) {
      if (connection.state === 'abandoned' && view.id) this.host.addToOutbox(this.cancelEntry(view.id, true));
      if (!connection.isOpen()) return;
      if (!log.ack || (view.id && !log.ack.taskId)) this.acknowledge(peer, follower, connection);
      if (!view.status) continue;
      const isNews = !('task' in event) || this.silence.isBrokenBy(view.task ?? event.task);
      const caughtUp = isNews && (!('task' in event) || log.isNew(view.status)) ? relay?.pass(event) : undefined;
      if (caughtUp) await unlessAborted(caughtUp, connection.signal);
      if (!connection.isOpen()) return;
      // The view may be ahead of the events that are still to come.
      if (follower.isSettled()) continue;
      failing = false;
      log.writeStatus(view.status, view.status.message === view.workingMessage);
      if (isNews) log.lastHeardAt = this.now;
      else if (this.now >= this.silence.lostAt) {
        this.lose('has been silent for too long');
        return;
      }
      this.listenOrPoll(connection, view);
      if (!connection.isOpen()) return;
    }
    if (connection.isOpen()) this.settle(view);
  }

  /** An agent that has taken the task was at the right address, so a proxy's refusal may be only a deploy. */
  protected override mayRetry(error: unknown): error is CallFailed {
    if (this.route && error instanceof CallFailed && this.route.isOutage(error)) return true;
    return super.mayRetry(error) || (this.taskId !== undefined && mayBeProxy(error));
  }

  protected nextRetry(error: CallFailed): RetryEntry | undefined {
    const { route, outages } = this;
    route?.failed(error);
    if (this.hasTask()) return outages.nextForTask(error, route?.hasOther ?? false);
    if (this.isInDoubt(error)) return undefined;
    return route?.isOutage(error) ? outages.nextForMessage(error) : this.nextAttempt(error, outages.lastFailure);
  }

  protected override retriesSpent(error: CallFailed): void {
    if (this.isInDoubt(error)) this.lose(`may have the message already (${error.message})`);
    else if (this.taskId === undefined || this.plan.idleTimeout === undefined) this.fail(error);
    else this.lose('could not be reached for too long');
  }

  /** Before the ack the request stays open, because only its reply can say which task to cancel. */
  protected override giveUp(): void {
    this.connection?.close(this.log.ack ? 'abort' : 'abandon');
  }

  protected override fail(error: unknown): void {
    const { taskId } = this;
    this.route?.leave();
    super.fail(error, taskId === undefined ? [] : [{ put: this.cancelEntry(taskId, true) }]);
  }

  /** The remote task's id, once it is known. An answer knows it from the start. */
  private get taskId(): string | undefined {
    return this.log.ack?.taskId ?? this.log.submit.message.taskId;
  }

  /** Whether a message that must not be repeated may have arrived in spite of this failure. */
  private isInDoubt(error: CallFailed): boolean {
    const turnedAway = error.reason === 'UNAUTHENTICATED' || isUnconnected(error) || isOverload(error);
    return this.log.sending && !this.hasTask() && !turnedAway;
  }

  private lose(how: string): void {
    this.giveUp();
    this.fail(new CallFailed('timeout', 'IDLE_TIMEOUT', `${this.log.submit.recipient} ${how}.`));
  }

  private passedOn(): Promise<Artifact[]> | Artifact[] | undefined {
    return this.plan.first && !this.mayHaveSent ? [] : this.plan.relay?.resume(!this.hasTask());
  }

  /** Tells the follower what the log knows. Once an ack has named the task, the message is never sent again. */
  private async startingPoint(peer: Peer, connection: CallConnection): Promise<StartingPoint> {
    const { ack, submit, workingMessage } = this.log;
    const { message } = submit;
    if (ack?.taskId) return { start: ack.taskId, answered: ack.answered, workingMessage };
    const { forwarding } = this.plan;
    const start = forwarding ? await forwardedRequest(message, forwarding.request, this.host) : { message };
    if (ack) return { start, answered: ack.answered, workingMessage };
    const beforeSend = (): void => {
      if (!connection.isOpen()) throw new Error('The call was given up before its message was sent.');
      connection.setTimer('idle', this.plan.idleTimeout ?? Infinity, () => this.lose('has been silent for too long'));
      if (message.taskId) this.watchAnswer(peer, connection);
    };
    return { start, question: this.plan.question, mayHaveSent: this.mayHaveSent, beforeSend };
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
      replica: this.route?.replica,
      ...task,
    };
    this.log.write(entry, outbox, () => (this.ackCommitted = true));
    connection.acknowledged();
    this.throttled.accepted();
    // More Messages may follow the first, and the next process could not re-attach to them.
    if (!task && 'url' in this.plan.callee) connection.delayStopUntilAck();
  }

  private listenOrPoll(connection: CallConnection, view: TaskView, atMost = Infinity): void {
    const timeLeft = Math.min(this.silence.listensUntil - this.now, atMost);
    const pollLater = (minWait?: number): void => this.reconnectAt(this.silence.pollAt(view.task, this.now, minWait));
    if (this.now >= this.deadline) this.timeOut('TIMEOUT');
    else if (timeLeft <= 0) pollLater();
    else connection.setTimer('silence', timeLeft, pollLater);
    if (this.plan.relay && 'url' in this.plan.callee && connection.isOpen())
      connection.watchSilence(this.now - this.log.lastHeardAt, pollLater);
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
    const result = { task: task && Object.assign({}, task, { history }), message };
    this.route?.leave();
    this.complete(this.route ? this.forProxy(result) : result, outbox, failure);
  }

  /** A proxy's log has the artifacts already. It needs what a reply leaves out. */
  private forProxy({ task, message }: ExchangeResult): ExchangeResult {
    const { metadata: ofUpdates, statusMetadata } = this.plan.relay ?? {};
    const metadata = ofUpdates ? { ...task?.metadata, ...ofUpdates } : task?.metadata;
    const rest = { message, statusMetadata, replica: this.route?.replica, at: this.now };
    return { task: task && Object.assign({}, task, { artifacts: undefined, metadata }), ...rest };
  }

  private cancelEntry(taskId: string, due: boolean): NewOutboxEntry {
    return cancelEntry(this.plan.outboxId, this.callee, taskId, due);
  }
}
