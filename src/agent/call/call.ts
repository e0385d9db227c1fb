/**
 * `task.call` is made of durable operations under the call's key: an exchange for each message (exchange.ts), a step or
 * a question to our own caller for each of the callee's questions, and a timer before each new attempt.
 */
import { CallFailed } from '../../client/failure.js';
import { statusKey } from '../../client/follow/catch-up.js';
import { replyOf } from '../../client/reply.js';
import type { Reply } from '../../client/types.js';
import { toParts, type Content } from '../../protocol/content.js';
import { LIMITS } from '../../protocol/limits.js';
import { openQuestionId } from '../../protocol/messages.js';
import { isAsking, stateName } from '../../protocol/states.js';
import type { Message, Metadata, Part, Task } from '../../protocol/types.js';
import type { ExchangeResult, SubmitEntry } from '../../store/call-entries.js';
import type { StoredRequest } from '../../store/entries.js';
import { backoff, retryPolicy, type RetryPolicy } from '../../util/backoff.js';
import { optionalDuration } from '../../util/duration.js';
import { digest } from '../../util/ids.js';
import { isObject } from '../../util/json.js';
import { limitKeys, type LimitKey } from '../api/limit.js';
import { TimedOut, type Ending } from '../api/outcomes.js';
import { requestOf } from '../api/received.js';
import { performAsk } from '../operations/ask.js';
import { performExchange } from '../operations/exchange.js';
import type { Operations } from '../operations/operations.js';
import { performSleep } from '../operations/sleep.js';
import { performStep } from '../operations/step.js';
import type { Scope } from '../operations/support/scope.js';
import { rootOf } from '../replay/recorded-operations.js';
import { AnswerLimit } from './answer-limit.js';
import { withdrawWhenMovedOn } from './auth-watch.js';
import { endpointOf, type Callee } from './callee.js';
import { checkCallOptions } from './check-options.js';
import { wasReadDifferently } from './first-rules.js';
import { endingOf, forwardedFields } from './forwarding.js';
import { Relay } from './relay.js';
import { FORWARDING, MUST_MATCH, ROUTING, type RoutedCallOptions } from './routed-options.js';

/** The default retry policy of a call. */
export const CALL_RETRY = { attempts: 5, delay: 500 };
/** How often a call with `onLost: 'resend'` sends its message again. */
const MAX_RESENDS = 3;

/** What a call inherits from the task that makes it. */
export interface ParentTask {
  id: string;
  correlationId: string;
  deadline: number | null;
  metadata: Metadata;
}

/** What an exchange sends: its parts and, for a proxy, the caller's request that they are from. */
interface Outgoing {
  parts: Part[];
  request?: StoredRequest | undefined;
}

/** Whether a call failed because the callee forgot its task, or left it silent. */
export function isLost(error: unknown): boolean {
  return error instanceof CallFailed && ['TASK_NOT_FOUND', 'IDLE_TIMEOUT'].includes(error.reason);
}

export class Call {
  private readonly operations: Operations;
  private readonly retry: RetryPolicy;
  private readonly timeout: number | undefined;
  private readonly ackTimeout: number | undefined;
  private readonly idleTimeout: number | undefined;
  private readonly limits: LimitKey[] | undefined;
  private readonly recipient: string;
  /** The deadline, as the first exchange logged it. */
  private until: number | undefined;
  /** Whether the last attempt's task was lost. */
  private lost = false;

  constructor(
    private readonly scope: Scope,
    private readonly parent: ParentTask,
    private readonly callee: Callee,
    private readonly parts: Part[],
    private readonly options: RoutedCallOptions,
  ) {
    checkCallOptions(options);
    this.operations = scope.operations;
    this.idleTimeout = optionalDuration(options.idleTimeout, 'idleTimeout');
    if (this.idleTimeout === 0)
      throw new TypeError('The option idleTimeout must be longer than 0. Leave it out for no limit.');
    this.retry = retryPolicy({ ...CALL_RETRY, ...options.retry });
    this.timeout = optionalDuration(options.timeout, 'timeout');
    this.ackTimeout = optionalDuration(options.ackTimeout, 'ackTimeout');
    this.limits = limitKeys(options.limit);
    this.recipient = options[ROUTING]?.recipient ?? ('agent' in callee ? callee.agent.name : endpointOf(callee));
  }

  /** Makes the call. A task that fails with `retryable: true`, or is lost, may be tried again as a new task. */
  async run(op: string): Promise<Reply | Ending> {
    if (this.depth > LIMITS.callDepth) {
      const message = `Calls are nested deeper than the limit of ${LIMITS.callDepth}. Do agents call each other in a circle?`;
      throw new CallFailed('semantic', 'TOO_DEEP', message);
    }
    for (let attempt = 1, resends = 0; ; attempt++) {
      const outcome = await this.attempt(attempt === 1 ? op : `${op}/attempt#${attempt}`, attempt).catch(
        (error: unknown) => {
          if (!isLost(error) || this.options.onLost !== 'resend' || resends++ === MAX_RESENDS) throw error;
        },
      );
      this.lost = !outcome;
      if (!outcome) continue;
      if (this.options[FORWARDING]) return endingOf(this.operations.task, outcome);
      const reply = replyOf(outcome);
      const { task } = reply;
      if (!task || task.status.state === 'TASK_STATE_COMPLETED') {
        this.operations.answerChanged ||= wasReadDifferently(outcome, reply);
        return reply;
      }
      if (attempt - resends >= this.retry.attempts || !isObject(reply.data) || reply.data.retryable !== true) {
        const state = stateName(task.status.state);
        const message = `The task of ${this.recipient} ended as ${state}${reply.text ? `: ${reply.text}` : '.'}`;
        throw new CallFailed('semantic', `TASK_${state.toUpperCase()}`, message, { task });
      }
      await performSleep(this.operations, `${op}/backoff#${attempt}`, backoff(this.retry, attempt), this.until);
    }
  }

  private get depth(): number {
    const { batonCallDepth: depth } = this.parent.metadata;
    return (typeof depth === 'number' && depth > 0 ? depth : 0) + 1;
  }

  /**
   * Sends the message, and answers the remote task's questions until it ends. An answer that comes too late for its
   * question is dropped, and its exchange resolves to what the task does next (`client/follow/opening.ts`).
   */
  private async attempt(op: string, attempt: number): Promise<ExchangeResult> {
    let outcome = await this.exchange(op, op, attempt, {
      parts: this.parts,
      request: this.options[FORWARDING]?.request,
    });
    this.until = outcome.until;
    const limit = new AnswerLimit(this.recipient);
    for (let turn = 1; outcome.task && isAsking(outcome.task.status.state); turn++) {
      const answer = await this.answer(`${op}/question#${turn}`, outcome.task, outcome, limit).catch(
        (error: unknown) => {
          // A proxy withdraws its question only when the task has moved on, so this answer is never sent.
          if (error instanceof TimedOut && this.options[FORWARDING]) return { parts: [{ text: '' }] };
          // An answer with no parts makes the next exchange log the timeout and cancel the remote task.
          if (error instanceof TimedOut && this.until !== undefined) return { parts: [] };
          throw error;
        },
      );
      outcome = await this.exchange(`${op}/answer#${turn}`, op, attempt, answer, outcome);
    }
    return outcome;
  }

  /** Gets the answer to a question from `onQuestion`, or else from our own caller. Past `limit`, gives the failure. */
  private async answer(
    op: string,
    task: Task,
    outcome: ExchangeResult,
    limit: AnswerLimit,
  ): Promise<Outgoing | CallFailed> {
    const { onQuestion, [FORWARDING]: forwarding } = this.options;
    const { state, message } = task.status;
    const own =
      onQuestion &&
      (await performStep<Content | undefined>(this.operations, {
        op: `${op}/own`,
        artifactId: op,
        name: 'onQuestion',
        body: () => onQuestion(replyOf({ task })),
        retry: undefined,
        timeout: this.until === undefined ? undefined : Math.max(this.until - this.operations.now, 0),
      }));
    if (own !== undefined) {
      const answer = toParts(own);
      return limit.count(task, answer) ?? { parts: answer };
    }

    const parts = message?.parts.length ? message.parts : [{ text: `${this.recipient} needs more to go on.` }];
    const asked = state === 'TASK_STATE_AUTH_REQUIRED' ? state : 'TASK_STATE_INPUT_REQUIRED';
    const original = forwarding && { message, metadata: outcome.statusMetadata };
    const answer = performAsk(this.operations, { op, state: asked, parts, until: this.until, original }, true);
    if (forwarding && asked === 'TASK_STATE_AUTH_REQUIRED') {
      const callee = { ...forwarding.replicas.callee(outcome.replica ?? ''), extensions: this.options.extensions };
      withdrawWhenMovedOn(this.operations, { op, answer, callee, task, since: outcome.at ?? 0 });
    }
    const request = requestOf(await answer);
    return { parts: request.message.parts, request };
  }

  /**
   * Sends one message. `before` has the remote task, if the message answers its question. With a failure in place of
   * the answer, nothing is sent: the exchange fails, and cancels that task.
   */
  private exchange(
    op: string,
    outboxId: string,
    attempt: number,
    content: Outgoing | CallFailed,
    before?: ExchangeResult,
  ): Promise<ExchangeResult> {
    const { callee, options, parent, recipient, retry, ackTimeout } = this;
    const [{ parts, request }, unanswered]: [Outgoing, CallFailed?] =
      content instanceof CallFailed ? [{ parts: [] }, content] : [content];
    const asking = before?.task;
    const forwarding = options[FORWARDING];
    const forwarded = forwarding && request && forwardedFields(request, forwarding.caller);
    const first = attempt === 1 && !asking;
    // A call that is done again must not be taken for the one that failed, by its callee or by the outbox.
    const generation = this.operations.generations?.get(rootOf(op));
    const suffix = generation === undefined ? '' : `/redo#${generation}`;
    const { intent, rerouted } = options[ROUTING] ?? {};
    const submission = (now: number): Omit<SubmitEntry, 'type' | 'event' | 'op'> => {
      const limit = first ? Math.min(now + (this.timeout ?? Infinity), parent.deadline ?? Infinity) : this.until;
      const until = limit === Infinity ? undefined : limit;
      // An exchange that fails has no result to carry the deadline.
      this.until = until;
      const message: Message = {
        messageId: digest(JSON.stringify([parent.id, op + suffix])),
        role: 'ROLE_USER',
        parts,
        ...forwarded,
      };
      if (asking) Object.assign(message, { taskId: asking.id, contextId: asking.contextId || undefined });
      else Object.assign(message, { contextId: options.contextId, metadata: this.metadata(until, message.metadata) });
      const inReplyTo = asking && openQuestionId(asking.status);
      if (inReplyTo !== undefined) message.metadata = { ...message.metadata, inReplyTo };
      const endpoint = endpointOf(callee);
      const resend = (this.lost && !asking) || undefined;
      return { recipient, endpoint, message, attempt, resend, until, intent, rerouted: first ? rerouted : undefined };
    };
    const streaming = options.streaming !== false || 'agent' in callee;
    const question = asking && statusKey(asking.status);
    const mustMatch = options.key === undefined || options[MUST_MATCH];
    const unchanged = first && mustMatch ? { recipient, parts, skill: options.skill } : undefined;
    // An answer with no parts is never sent.
    const limits = asking && parts.length === 0 ? undefined : this.limits;
    return performExchange(
      this.operations,
      {
        op,
        callee,
        submission,
        onLogged: ({ until }) => (this.until = until),
        outboxId: outboxId + suffix,
        retry,
        ackTimeout,
        streaming,
        question,
        unanswered,
        limits,
        until: this.until,
        idleTimeout: this.idleTimeout,
        resends: options.onLost === 'resend',
        relay: options.relay ? new Relay(this.operations, outboxId + suffix, this.relayPrefix(rootOf(op))) : undefined,
        first: first && generation === undefined,
        forwarding: forwarding && { replica: before?.replica, ...forwarding, request: request ?? forwarding.request },
      },
      unchanged,
    );
  }

  /** The callee chooses its artifacts' ids, so all calls of a scope but the first put their key in front. */
  private relayPrefix(key: string): string {
    const scope = this.scope.artifactId('');
    return this.options[FORWARDING] || key === `${scope}call#1` ? scope : `${key}/`;
  }

  private metadata(until: number | undefined, given = this.options.metadata): Metadata {
    const { skill } = this.options;
    return {
      ...given,
      ...(skill !== undefined && { skill }),
      ...(until !== undefined && { deadline: new Date(until).toISOString() }),
      correlationId: this.parent.correlationId,
      batonCallDepth: this.depth,
    };
  }
}
