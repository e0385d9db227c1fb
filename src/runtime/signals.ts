/** Signals and decisions are written without a claim, by any process. A running node passes its feed as the `writer`. */
import { ProtocolError } from '../protocol/errors.js';
import type { Store } from '../store/contract.js';
import type { Decision, SignalEntry } from '../store/incoming-entries.js';
import type { OpenApproval } from '../store/task-record.js';
import { digest } from '../util/ids.js';
import type { Writer } from './commit-feed.js';

export interface SignalRequest extends Omit<SignalEntry, 'type'> {
  taskId: string;
  /** Requests with the same task, name and key are one signal. */
  idempotencyKey?: string | undefined;
}

export interface SignalOutcome {
  /** `full` means that the task has too many unread signals of this name, or no room left in its log. */
  outcome: 'delivered' | 'duplicate' | 'missing' | 'finished' | 'full';
  /** The task that got the signal, or refused it. */
  taskId: string;
}

/** Resolves once the signal is committed. A task's retry gets it in its place, since it has the same callback URLs. */
export async function sendSignal(store: Store, writer: Writer, request: SignalRequest): Promise<SignalOutcome> {
  const { taskId: addressed, idempotencyKey, ...fields } = request;
  const messageKey =
    idempotencyKey === undefined
      ? undefined
      : digest(JSON.stringify(['signal', addressed, fields.name, idempotencyKey]));
  for (let taskId = addressed; ;) {
    const result = await writer.write(taskId, { kind: 'deliver', entry: { type: 'signal', ...fields }, messageKey });
    if ('task' in result) return { outcome: 'delivered', taskId };
    const retry = result.refused === 'finished' && (await store.get(taskId))?.retriedAs;
    if (!retry) return { outcome: result.refused as SignalOutcome['outcome'], taskId };
    taskId = retry;
  }
}

/** The refusal for the outcome `full`. */
export function noRoomForSignal(): ProtocolError {
  const message = 'The task has too many unread signals of this name, or no room left in its log. Try again later.';
  return new ProtocolError('RATE_LIMITED', message, {
    metadata: { limit: 'unreadSignals' },
    headers: { 'retry-after': '5' },
  });
}

/** Resolves to false if the approval is no longer open: it was decided, it timed out, or its task has ended. */
export async function decideApproval(
  writer: Writer,
  taskId: string,
  { op, seq }: OpenApproval,
  decision: Decision,
): Promise<boolean> {
  const entry = { type: 'result', op, value: { ...decision } } as const;
  return 'task' in (await writer.write(taskId, { kind: 'decide', approval: seq, entry }));
}
