import { stateName } from '../protocol/states.js';
import type { AckEntry, CallEntry, ExchangeResult, SubmitEntry } from '../store/call-entries.js';
import type { Entry, Logged, ResultEntry, StoredError } from '../store/entries.js';
import { digest } from '../util/ids.js';
import { outcomeContent, submitContent, type LineContent, type LineDraft, type Provenance } from './lines.js';

/** One message that a call sent, with its acknowledgement and its result. */
interface SentMessage {
  submit: SubmitEntry;
  /** The message that opened the remote task, if this one answers its question. */
  opening?: SentMessage | undefined;
  ack?: AckEntry;
  result?: ResultEntry;
  /** How many tries have failed since the remote task last responded. A tool has no task, so all its failures count. */
  failures: number;
}

/** `task.call` adds these suffixes to its operation key for each answer that it sends and each later attempt. */
const ANSWER_SUFFIX = /\/answer#\d+$/;
const ATTEMPT_SUFFIX = /\/attempt#\d+$/;

/** Indexes a task's calls to other agents, and converts their entries to lines of the protocol log. */
export class CallIndex {
  /** The index is by entry, because a resumed task sends a second message under the key of one that failed. */
  private readonly messages = new Map<Entry, SentMessage>();

  /** The whole log is indexed first, so that a call's first line already names the remote task. */
  constructor(
    private readonly taskId: string,
    private readonly caller: string,
    log: Logged[],
  ) {
    const latest = new Map<string, SentMessage>();
    for (const { entry } of log) {
      if (entry.type !== 'call' && entry.type !== 'result') continue;
      if (entry.type === 'call' && entry.event === 'submit') {
        const opening = ANSWER_SUFFIX.test(entry.op) ? latest.get(entry.op.replace(ANSWER_SUFFIX, '')) : undefined;
        latest.set(entry.op, { submit: entry, opening, failures: 0 });
      }
      const sent = latest.get(entry.op);
      if (!sent) continue;
      this.messages.set(entry, sent);
      if (entry.type === 'result') sent.result ??= entry;
      else if (entry.event === 'ack') sent.ack = entry;
      if (entry.type !== 'call') continue;
      if (entry.event === 'retry') sent.failures = entry.attempt;
      else if (sent.ack?.taskId !== undefined) sent.failures = 0;
    }
  }

  /** Returns the lines for an entry, or undefined if the entry belongs to no call. */
  linesOf(entry: Entry): LineDraft[] | undefined {
    if (entry.type !== 'call' && entry.type !== 'result') return undefined;
    const sent = this.messages.get(entry);
    if (!sent) return undefined;
    const attemptOp = entry.op.replace(ANSWER_SUFFIX, '');
    const { submit, ack } = sent.opening ?? sent;
    const provenance: Provenance = {
      endpoint: ack?.replica ?? submit.endpoint,
      remote_task_id: ack?.taskId ?? null,
      attempt: submit.attempt,
      transport: ack ? (ack.streamed ? 'streamed' : 'polled') : null,
    };
    const subject = { call: digest(JSON.stringify([this.taskId, attemptOp.replace(ATTEMPT_SUFFIX, '')])), provenance };
    const contents = entry.type === 'call' ? callEntryContents(entry, sent) : resultContents(entry, sent);
    return contents.map((content) => ({ content, caller: this.caller, callee: submit.recipient, subject }));
  }

  /**
   * Returns a sent message if the events of the task that it opened belong right after this entry. They follow the
   * message's acknowledgement or, if it has none, the entry that sent it.
   */
  calledTaskAfter(entry: Entry): SubmitEntry | undefined {
    const sent = this.messages.get(entry);
    return sent && entry === (sent.ack ?? sent.submit) ? sent.submit : undefined;
  }
}

function callEntryContents(entry: CallEntry, { result }: SentMessage): LineContent[] {
  switch (entry.event) {
    case 'submit':
      return submitContents(entry);
    case 'ack': {
      const accepted = entry.state !== 'TASK_STATE_REJECTED';
      const outcome = !accepted && result?.value ? outcomeContent(result.value as ExchangeResult) : undefined;
      return [
        {
          type: 'task_ack',
          body: { accepted, reason: outcome?.type === 'task_reject' ? outcome.body.reason : undefined },
        },
      ];
    }
    case 'sending':
    case 'silent':
      return [];
    case 'status':
      return [{ type: 'task_status', body: { state: stateName(entry.state), note: entry.note ?? '' } }];
    case 'retry': {
      const { attempt, reason, until } = entry;
      return [{ type: 'retry', body: { attempt, reason, next_at: new Date(until).toISOString() } }];
    }
  }
}

function submitContents(submit: SubmitEntry): LineContent[] {
  const { op, message, intent, until, attempt, resend, rerouted, recipient } = submit;
  const answer = ANSWER_SUFFIX.test(op);
  // An empty answer records that a question timed out. It is never sent.
  if (answer && message.parts.length === 0) return [];
  const contents: LineContent[] = [];
  if (rerouted)
    contents.push({ type: 'reroute', body: { from: rerouted.from, to: recipient, reason: rerouted.reason } });
  if (attempt > 1 && !answer && !resend) {
    contents.push({
      type: 'retry',
      body: { attempt: attempt - 1, reason: 'The agent said that it may be tried again.' },
    });
  }
  const skill = message.metadata?.skill as string | undefined;
  return [...contents, submitContent(message, intent ?? skill, until ?? null, answer, resend)];
}

function resultContents({ value, error }: ResultEntry, sent: SentMessage): LineContent[] {
  return error ? failureContents(error, sent) : [outcomeContent(value as ExchangeResult)];
}

function failureContents({ message: reason, fields }: StoredError, sent: SentMessage): LineContent[] {
  const { submit, ack, failures } = sent;
  if (fields?.reason === 'IDLE_TIMEOUT')
    return [{ type: 'timeout', body: { reason, waiting_for: 'result', lost: true } }];
  if (fields?.reason === 'TASK_NOT_FOUND' && (ack ?? submit.message.taskId) !== undefined)
    return [{ type: 'task_result', body: { ok: false, output: null, reason, lost: true } }];
  if (fields?.kind === 'timeout') {
    return [
      { type: 'timeout', body: { reason, waiting_for: fields.reason === 'NO_ACKNOWLEDGEMENT' ? 'ack' : 'result' } },
    ];
  }
  if (fields?.kind === 'transient') return [{ type: 'retry', body: { attempt: failures + 1, reason, gave_up: true } }];
  if (ack) return [{ type: 'task_result', body: { ok: false, output: null, reason } }];
  const details = typeof fields?.reason === 'string' ? { code: fields.reason } : undefined;
  return [
    { type: 'task_ack', body: { accepted: false, reason } },
    { type: 'task_reject', body: { reason, retryable: false, details } },
  ];
}
