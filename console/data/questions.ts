/** A question may time out, or be answered by another client, so the page watches it, and an answer names it. */
import type { TaskDetail } from '../../src/admin/api.js';
import { messageIdOf } from '../../src/admin/question-key.js';
import type { Message } from '../../src/protocol/types.js';
import { poll } from './poll.js';
import { api, request } from './request.js';
import { RpcRequest } from './rpc.js';

const INTERVAL_MS = 400;

/** Ties a message to the question with this key, so that the server refuses it once that question has closed. */
export async function asAnswer(message: Message, taskId: string, question: string): Promise<Message> {
  const inReplyTo = messageIdOf(question);
  if (inReplyTo !== undefined) return { ...message, taskId, metadata: { inReplyTo } };
  // A question with no message cannot be named, so all that the page can do is to look again.
  if ((await request<TaskDetail>(api(['tasks', taskId]))).question === question) return { ...message, taskId };
  throw new Error('Your answer was not sent: the question has timed out, or someone else has answered it.');
}

export async function answerQuestion(path: string, taskId: string, question: string, answer: Message): Promise<void> {
  const params = { message: await asAnswer(answer, taskId, question), configuration: { returnImmediately: true } };
  await new RpcRequest(path, 'SendMessage', params).send();
}

/**
 * Resolves once the question has closed, its task cannot be read, or `signal` aborts. It polls, since a question may stay
 * open for days, and a stream for each tab would use up the six connections that a browser opens to a server.
 */
export async function whileOpen(taskId: string, question: string, signal: AbortSignal): Promise<void> {
  let stop = (): void => undefined;
  await new Promise<unknown>((resolve) => {
    signal.addEventListener('abort', resolve);
    const onDetail = (detail: TaskDetail): number => {
      if (detail.question !== question) resolve(undefined);
      return INTERVAL_MS;
    };
    stop = poll(() => api(['tasks', taskId]), onDetail, resolve);
  });
  stop();
}
