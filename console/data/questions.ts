/**
 * An answer in A2A names only its task, and goes to whichever question is open when it arrives. A question may time out,
 * or be answered by another client, so the page watches it, and looks again just before it answers.
 */
import type { TaskDetail } from '../../src/admin/api.js';
import type { Message } from '../../src/protocol/types.js';
import { poll } from './poll.js';
import { api, request } from './request.js';
import { RpcRequest } from './rpc.js';

const INTERVAL_MS = 400;

/** Rejects unless `question` is the key of the task's open question. */
export async function expectOpen(taskId: string, question: string): Promise<void> {
  if ((await request<TaskDetail>(api(['tasks', taskId]))).question === question) return;
  throw new Error('Your answer was not sent: the question has timed out, or someone else has answered it.');
}

export async function answerQuestion(path: string, taskId: string, question: string, answer: Message): Promise<void> {
  await expectOpen(taskId, question);
  const params = { message: { ...answer, taskId }, configuration: { returnImmediately: true } };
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
