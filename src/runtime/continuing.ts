/** Takes a message that names a task: as the answer to its question or, if its agent takes them, as a follow-up. */
import { withdrawal } from '../agent/operations/support/questions.js';
import { invalidParams, ProtocolError } from '../protocol/errors.js';
import { LIMITS } from '../protocol/limits.js';
import { isAsking, isTerminal, stateName } from '../protocol/states.js';
import type { Refusal, Store, TaskRecord } from '../store/contract.js';
import type { Entry, QuestionEntry } from '../store/entries.js';
import { findOwnTask, type Access } from './access.js';
import { inReplyTo, messageKey, storedRequest } from './message-fields.js';
import type { ResolvedRequest } from './older-ids.js';
import type { RuntimeServices } from './services.js';
import { checkRoomFor, webhookEntry } from './webhooks.js';

/** Resolves to the task's row after the write, or to undefined if the task has taken this message before. */
export async function continueTask(
  services: RuntimeServices,
  access: Access,
  request: ResolvedRequest,
  taskId: string,
): Promise<TaskRecord | undefined> {
  const { store, feed } = services;
  const task = await findOwnTask(store, access, taskId);
  const { contextId } = task;
  if ((request.message.contextId ?? contextId) !== contextId) {
    throw invalidParams({ field: 'message.contextId', description: "must be the task's context, or be left out" });
  }
  const questionId = inReplyTo(request);
  const message = { ...request.message, contextId };
  const webhook = request.configuration?.taskPushNotificationConfig;
  const put = webhook && webhookEntry(taskId, webhook, access.version);
  if (put) await checkRoomFor(store, taskId, put);
  const common = { messageKey: messageKey(access.agent.name, access.caller.id, request), outbox: put && [{ put }] };

  if (task.turn) await withdrawIfTimedOut(services, task);
  const mayFollowUp = access.agent.followUps === true && typeof questionId !== 'string';
  let result;
  if (!mayFollowUp || (questionId !== null && isAsking(task.state))) {
    const entries: Entry[] = [
      { type: 'answer', ...storedRequest({ ...request, message }, access) },
      { type: 'working' },
    ];
    const question = questionId === undefined ? undefined : await positionOf(store, task, questionId);
    result = await feed.write(taskId, { kind: 'answer', entries, question, ...common });
  }
  if (!result || (mayFollowUp && 'refused' in result && result.refused === 'not-asking')) {
    result = await feed.write(taskId, { kind: 'deliver', entry: { type: 'follow-up', message }, ...common });
  }
  if ('task' in result) return result.task;
  if (result.refused === 'duplicate') return undefined;
  const reason = explain(result.refused, await findOwnTask(store, access, taskId), request, questionId);
  throw new ProtocolError('UNSUPPORTED_OPERATION', reason, { metadata: { taskId } });
}

/** A task's code withdraws its question at the timeout, but a task that waits for its context's turn runs no code. */
async function withdrawIfTimedOut({ store, feed, clock }: RuntimeServices, task: TaskRecord): Promise<void> {
  const question = await readOpenQuestion(store, task);
  if (question?.until === undefined || question.until > clock.now()) return;
  const entries = withdrawal(question.op);
  await feed.write(task.id, { kind: 'answer', entries, question: task.statusSeq, messageKey: undefined });
}

/**
 * The position in the log of the open question, if it has this id, or else 0. The store is the one to refuse the answer,
 * because it may be a resent copy of one that was taken.
 */
async function positionOf(store: Store, task: TaskRecord, questionId: string | null): Promise<number> {
  return (await readOpenQuestion(store, task))?.message?.messageId === questionId ? task.statusSeq : 0;
}

export async function readOpenQuestion(
  store: Store,
  { id, state, statusSeq }: TaskRecord,
): Promise<QuestionEntry | undefined> {
  const [status] = isAsking(state) ? await store.read(id, { after: statusSeq - 1, through: statusSeq }) : [];
  return status?.entry.type === 'question' ? status.entry : undefined;
}

function explain(
  refusal: Refusal,
  { state }: TaskRecord,
  request: ResolvedRequest,
  questionId: string | null | undefined,
): string {
  const { taskIdField = 'message.taskId' } = request;
  if (isTerminal(state))
    return `The task has ended as ${stateName(state)}. Leave out ${taskIdField} to open a new one.`;
  if (refusal === 'full') {
    const limit = `${LIMITS.unreadFollowUps} messages or ${LIMITS.unreadBytes / 2 ** 20} MiB`;
    return `The task has no room for another follow-up. It holds up to ${limit} unread. Send it again later.`;
  }
  if (questionId === null)
    return 'This agent takes no follow-ups. Leave out inReplyTo, or give it the id of the question.';
  if (questionId === undefined)
    return `The task has not asked anything. Wait for input-required, or leave out ${taskIdField} to open a new task.`;
  const advice = isAsking(state) ? 'The task now asks another.' : 'The task has not asked anything since.';
  return `The question that inReplyTo names is no longer open, so the answer was not taken. ${advice}`;
}
