/** The format of a line of the protocol log, and the conversion of A2A messages and tasks to it. */
import { replyOf } from '../client/reply.js';
import { readParts, type Contents } from '../protocol/content.js';
import { isAsking, stateName } from '../protocol/states.js';
import type { Json, Message, Part, TaskState } from '../protocol/types.js';
import type { ExchangeResult } from '../store/call-entries.js';
import { isObject } from '../util/json.js';

/** A payload is plain text or plain data where the message has only that, and otherwise `{ text, data, files }`. */
export type Payload = Json | Contents;

/** The type of a line, with the body that belongs to that type. */
export type LineContent =
  | {
      type: 'task_submit';
      body: { intent: string | null; payload: Payload; deadline: string | null; answer?: true; resend?: true };
    }
  | { type: 'task_ack'; body: { accepted: boolean; reason?: string } }
  | { type: 'task_status'; body: { state: string; note: string; data?: Json } }
  | { type: 'task_result'; body: { ok: boolean; output: Payload; evidence?: Payload; reason?: string; lost?: true } }
  | { type: 'task_reject'; body: { reason: string; retryable: boolean; details?: Json } }
  | { type: 'timeout'; body: { reason: string; waiting_for: 'ack' | 'result'; lost?: true } }
  | { type: 'retry'; body: { attempt: number; reason: string; next_at?: string; gave_up?: true } }
  | { type: 'reroute'; body: { from: string; to: string; reason: string } };

/** Where a call went. The remote task's id and the transport are null if the agent never acknowledged the call. */
export interface Provenance {
  endpoint: string;
  remote_task_id: string | null;
  attempt: number;
  transport: 'streamed' | 'polled' | null;
}

/** What a line is about: a call, or a task that was opened from outside the run. */
export type LineSubject = { call: string; provenance: Provenance } | { task_id: string };

/** A line of the protocol log, as `baton log -o jsonl` prints it. */
export type ProtocolLine = LineContent & {
  message_id: string;
  correlation_id: string;
  sender: string;
  recipient: string;
  timestamp: string;
  body: LineSubject;
};

/** A line that has no id or timestamp yet. Its type decides which of the two parties is the sender. */
export interface LineDraft {
  content: LineContent;
  caller: string;
  callee: string;
  subject: LineSubject;
}

/** Whether the called agent sends this type of line. Timeouts, retries and reroutes come from the caller. */
export function isFromCallee({ type }: LineContent): boolean {
  return type.startsWith('task_') && type !== 'task_submit';
}

/** Converts a message that opens a task, or that answers a task's question. */
export function submitContent(
  { parts }: Message,
  intent: string | undefined,
  until: number | null,
  answer: boolean,
  resend?: true,
): LineContent {
  const deadline = until === null ? null : new Date(until).toISOString();
  const body = { intent: intent ?? null, payload: payloadOf(readParts(parts)), deadline, ...(resend && { resend }) };
  return { type: 'task_submit', body: answer ? { ...body, answer } : body };
}

/** Converts a task's question. */
export function questionContent(state: TaskState, parts: Part[]): LineContent {
  const { text, data } = readParts(parts);
  return { type: 'task_status', body: { state: stateName(state), note: text, data } };
}

/** Converts the outcome of a message: a task that has ended or asks a question, or a direct Message reply. */
export function outcomeContent(outcome: ExchangeResult): LineContent {
  const reply = replyOf(outcome);
  const { state, message } = outcome.task?.status ?? { state: 'TASK_STATE_COMPLETED' };
  if (isAsking(state)) return questionContent(state, message?.parts ?? []);

  const fields = isObject(reply.data) ? reply.data : {};
  const reason =
    reply.text || (typeof fields.reason === 'string' ? fields.reason : `The task was ${stateName(state)}.`);
  if (state === 'TASK_STATE_REJECTED') {
    return { type: 'task_reject', body: { reason, retryable: fields.retryable === true, details: reply.data } };
  }
  const ok = state === 'TASK_STATE_COMPLETED';
  // With no artifact, the closing message is the output itself.
  const closing = ok && message && outcome.task?.artifacts?.length ? payloadOf(readParts(message.parts)) : undefined;
  const evidence = fields.evidence ?? closing;
  return { type: 'task_result', body: { ok, output: payloadOf(reply), evidence, reason: ok ? undefined : reason } };
}

export function payloadOf({ text, data, files }: Contents): Payload {
  if (files.length === 0 && text === '') return data ?? null;
  return files.length === 0 && data === undefined ? text : { text, data: data ?? null, files };
}
