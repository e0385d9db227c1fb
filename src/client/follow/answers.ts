/**
 * Did an answer arrive? Its reply can be lost on the way back. An answer that is sent twice could be taken for the
 * answer to the task's next question, so a sender that is in doubt reads the task first.
 */
import { isAsking } from '../../protocol/states.js';
import type { Message, Task } from '../../protocol/types.js';
import type { Peer } from '../transports/transport.js';
import { statusKey } from './catch-up.js';

/** How far back in a history to look for an answer. Some agents keep every progress report there. */
const RECENT_MESSAGES = 1000;

/** A task that needs an answer no more, because it has that answer or has moved on without it. */
export interface AnsweredTask {
  task: Task;
  /** The `statusKey` of the answered question, if the task may go on showing it. */
  answered: string | undefined;
}

/**
 * Reads the task that a message answers. Returns undefined if the message still has to be sent, or is no answer.
 * `question` is the `statusKey` of the question. A sender that does not know it can go only by the task's history.
 */
export async function checkAnswer(
  peer: Peer,
  { taskId, messageId }: Message,
  question: string | undefined,
  signal: AbortSignal,
): Promise<AnsweredTask | undefined> {
  if (taskId === undefined) return undefined;
  const task = await peer.get({ id: taskId, historyLength: RECENT_MESSAGES }, signal);
  const { status, history } = task;
  const movedOn = question !== undefined && statusKey(status) !== question;
  if (!movedOn && !history?.some((message) => message.messageId === messageId)) return undefined;

  // The task may still show the question that was answered. That question is recognised by its message or, if its key
  // is known, by its timestamp. A status with neither is taken for a new question.
  if (question === undefined) return { task, answered: status.message && staleQuestion(task) };
  return { task, answered: (status.message ?? status.timestamp) && question };
}

/**
 * Returns the `statusKey` of the question that a task still shows just after its answer, as some agents' tasks do.
 * A new question would be the last message of the history, but for follow-ups, which leave it open.
 */
export function staleQuestion({ status, history }: Task): string | undefined {
  if (!isAsking(status.state)) return undefined;
  const last = history?.findLast((message) => !isFollowUp(message));
  return status.message && last?.messageId === status.message.messageId ? undefined : statusKey(status);
}

/** Whether a message says that it answers no question. */
export function isFollowUp({ metadata }: Message): boolean {
  return metadata?.inReplyTo === null;
}
