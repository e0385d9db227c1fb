/**
 * A terminal state is final, so a retry is a new task. This file only queues it. The node that first runs it copies the
 * results that it keeps from the old task's log. The two share a correlation id, which keeps that log from being pruned.
 */
import { invalidParams, ProtocolError } from '../../protocol/errors.js';
import { string } from '../../protocol/fields.js';
import { isTerminal, stateName, TASK_STATES } from '../../protocol/states.js';
import type { NewTask, TaskRecord } from '../../store/contract.js';
import { digest, newId } from '../../util/ids.js';
import { actionInput, defineAction } from './action.js';
import { findTask, type AdminContext } from './operation.js';
import { findOperationKey, readOperations } from './recorded-operations.js';
import { readAccepted } from './show.js';

const ENDED = TASK_STATES.filter(isTerminal);
const UNSUCCESSFUL = ENDED.filter((state) => state !== 'TASK_STATE_COMPLETED');

export const retry = defineAction({
  name: 'retry',
  summary: 'run a failed, canceled or rejected task again, as a new task that keeps its finished work',
  input: actionInput.extend({
    from: string
      .min(1, 'must not be empty')
      .optional()
      .describe('do this operation again though it succeeded, and all that follows it: its key, or its name'),
  }),
  qualifies({ state, from }) {
    // Completed tasks are retried only if the filter names their state.
    if (state === 'completed' && from === undefined) throw fromIsRequired();
    return { states: state === 'completed' ? ENDED : UNSUCCESSFUL, retried: false };
  },
  async apply(context, old, input) {
    checkRetryable(old, input.from);
    const from = input.from && findOperationKey(await readOperations(context, old), input.from);
    const result = old.retriedAs
      ? { duplicateOf: old.retriedAs }
      : await context.writer.create(await newRetry(context, old, from));
    const id = 'task' in result ? result.task.id : result.duplicateOf;
    // This also finishes the work of a process that was killed after it had created the retry.
    if (!old.retriedAs) await context.writer.write(old.id, { kind: 'retried', as: id });
    return 'task' in result
      ? { task: result.task, changed: true }
      : { task: await sameRetry(context, id, from), changed: false };
  },
});

function checkRetryable({ state, pause }: TaskRecord, from: string | undefined): void {
  if (!isTerminal(state)) {
    const advice = pause ? 'is paused. Resume it, or cancel it first' : `is still ${stateName(state)}. Cancel it first`;
    throw new ProtocolError(
      'UNSUPPORTED_OPERATION',
      `Only a task that has ended can be retried, and this one ${advice}.`,
    );
  }
  if (state === 'TASK_STATE_COMPLETED' && from === undefined) throw fromIsRequired();
}

function fromIsRequired(): ProtocolError {
  return invalidParams({ field: 'from', description: 'is required to retry a task that completed' });
}

async function newRetry(context: AdminContext, old: TaskRecord, from: string | undefined): Promise<NewTask> {
  const { agent, owner, contextId, correlationId, version, deadline, createdAt } = old;
  const accepted = await readAccepted(context, old.id);
  const webhooks = await context.reader.outbox.of(old.id, 'webhook');
  const id = newId();
  return {
    id,
    agent,
    owner,
    contextId,
    correlationId,
    version,
    deadline: deadline === null ? null : context.now() + deadline - createdAt,
    // The store takes a message key once, so a task has one retry however many operators ask for it.
    messageKey: digest(JSON.stringify(['retry', old.id])),
    entry: {
      ...accepted,
      message: { ...accepted.message, taskId: id },
      retry: { of: old.id, from, by: context.operator },
      tags: old.tags ?? undefined,
    },
    node: null,
    outbox: webhooks.map(({ kind, id, receiver, target }) => ({ put: { kind, id, receiver, target, due: true } })),
  };
}

/** Returns the existing retry, if it is the one that is being asked for. */
async function sameRetry(context: AdminContext, id: string, from: string | undefined): Promise<TaskRecord> {
  if (!(await context.reader.get(id))) {
    throw new ProtocolError('UNSUPPORTED_OPERATION', `The task was already retried as ${id}, which has been pruned.`);
  }
  const earlier = (await readAccepted(context, id)).retry?.from;
  if (earlier === from) return findTask(context, id);
  const message = `The task was already retried as ${id}, from ${earlier ?? 'where it stopped'}. Retry that task instead.`;
  throw new ProtocolError('UNSUPPORTED_OPERATION', message, { metadata: { retriedAs: id } });
}
