/**
 * Decides what an agent's answer is. The client, `task.call`, workflows, `testAgent` and the command line all ask here.
 *
 * A completed task's answer is the first of these that it has: its artifacts, its closing message, or the agent's last
 * message in its history. A follower adds to the history a message that only a stream showed (follow/task-view.ts).
 */
import { readParts } from '../protocol/content.js';
import type { Artifact, Message, Part, Task } from '../protocol/types.js';
import { isBlank, isThought, joinChunks } from './chunks.js';
import type { Reply } from './types.js';

/**
 * LangGraph's `GetTask` gives every completed task this closing message, and has the answer in the history. Only the
 * words tell that from an agent whose history holds its progress and whose closing message is the answer.
 */
const STOCK_CLOSING = 'Task completed successfully';

/** Builds a `Reply` from a task, or from the Message that an agent answered with. */
export function replyOf({ task, message }: { task?: Task | undefined; message?: Message | undefined }): Reply {
  const artifactParts = task && isCompleted(task) ? resultParts(task) : [];
  const answer = task && artifactParts.every(isBlank) ? answerMessage(task) : undefined;
  if (task && artifactParts.length > 0 && !answer)
    return { ...readParts(artifactParts), task, message: lastMessage(task) };
  const said = message ?? answer ?? (task && lastMessage(task));
  return { ...readParts(withoutThoughts(said?.parts ?? [])), task, message: said };
}

/** Whether a task has completed with no answer in any place. */
export function isEmptySuccess(task: Task): boolean {
  return isCompleted(task) && resultParts(task).length === 0 && !answerMessage(task);
}

/** Returns the message that has a completed task's answer if its artifacts do not. */
export function answerMessage(task: Task): Message | undefined {
  if (!isCompleted(task)) return undefined;
  const { status, history = [] } = task;
  if (status.message && mayBeAnswer(status.message)) return status.message;
  return history.slice(history.findLastIndex(({ role }) => role !== 'ROLE_AGENT') + 1).findLast(mayBeAnswer);
}

/** Whether a message says something that could be an answer. Baton's agents mark their progress, which never is. */
export function mayBeAnswer({ parts, metadata }: Message): boolean {
  if (metadata?.batonProgress === true) return false;
  return withoutThoughts(parts).some(({ text }) => text !== '' && text !== STOCK_CLOSING);
}

/**
 * Returns the parts of an artifact that belong in the answer, with its chunks joined. `all` gives the task's artifacts.
 * An agent that streams a text and then returns it has that text in two artifacts, so `result` does not repeat it.
 * Nor does a relayed `result`, such as `review/result`, repeat the others of its scope.
 */
export function answerParts({ artifactId, parts }: Artifact, all: () => Artifact[] | undefined): Part[] {
  const own = joinChunks(withoutThoughts(parts));
  if (!/(^|\/)result$/.test(artifactId)) return own;
  const scope = artifactId.slice(0, -'result'.length);
  const others = (all() ?? []).filter((other) => other.artifactId !== artifactId && other.artifactId.startsWith(scope));
  const texts = new Set(others.map((other) => readParts(joinChunks(withoutThoughts(other.parts))).text));
  return own.filter(({ text, filename }) => !text || filename !== undefined || !texts.has(text));
}

export function withoutThoughts(parts: Part[]): Part[] {
  return parts.filter((part) => !isThought(part));
}

export function resultParts({ artifacts = [] }: Task): Part[] {
  return artifacts.flatMap((artifact) => answerParts(artifact, () => artifacts));
}

function lastMessage(task: Task): Message | undefined {
  const last = isCompleted(task) ? task.history?.at(-1) : undefined;
  return task.status.message ?? (last?.role === 'ROLE_AGENT' ? last : undefined);
}

function isCompleted({ status }: Task): boolean {
  return status.state === 'TASK_STATE_COMPLETED';
}
