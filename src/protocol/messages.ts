import { newId } from '../util/ids.js';
import { isAsking } from './states.js';
import type { Message, Part, TaskStatus } from './types.js';

export interface TaskIds {
  id: string;
  contextId: string;
}

export function agentMessage(task: TaskIds, parts: Part[]): Message {
  return { messageId: newId(), role: 'ROLE_AGENT', parts, taskId: task.id, contextId: task.contextId };
}

/** Makes a progress report. It is marked, because a client takes an unmarked one for the answer of a task with no other. */
export function progressMessage(task: TaskIds, parts: Part[]): Message {
  return Object.assign(agentMessage(task, parts), { metadata: { batonProgress: true } });
}

/** The id that an answer gives as `inReplyTo`. It is undefined if the status asks nothing, or has no message. */
export function openQuestionId({ state, message }: TaskStatus): string | undefined {
  return (isAsking(state) && message?.messageId) || undefined;
}
