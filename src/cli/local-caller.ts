import type { Node } from '../node/index.js';
import { parts, readParts, toParts, type Parts } from '../protocol/content.js';
import { ProtocolError } from '../protocol/errors.js';
import { check } from '../protocol/fields.js';
import { openQuestionId } from '../protocol/messages.js';
import { sendMessageRequest } from '../protocol/schemas.js';
import { isAsking } from '../protocol/states.js';
import type { SendMessageResponse, TaskStatus } from '../protocol/types.js';
import { readOpenQuestion } from '../runtime/continuing.js';
import type { Follower, Sent } from '../runtime/follower.js';
import type { Access } from '../runtime/index.js';
import { newId } from '../util/ids.js';
import { Prompt } from './terminal/prompt.js';
import { note } from './terminal/screen.js';

/** Acts as the caller of a task that runs in this process. It shows progress, and asks questions at the terminal. */
export class LocalCaller {
  private readonly prompt = new Prompt();
  private question: AbortController | undefined;

  constructor(
    private readonly node: Node,
    private readonly access: Access,
  ) {}

  /**
   * Starts or resumes a task, and follows it until it ends, asks a question that nobody answers, or `stopped` resolves.
   * It returns the task as it was when following began.
   */
  async runTask(
    id: string | undefined,
    content: Parts | undefined,
    inReplyTo: string | null | undefined,
    stopped: Promise<unknown>,
  ): Promise<SendMessageResponse> {
    // A parked task is only a row, which would not keep the process alive.
    const keepAlive = setInterval(() => undefined, 2 ** 30);
    try {
      const sent =
        id !== undefined && !content
          ? { follower: await this.node.runtime.follow(this.access, id) }
          : await this.send(content ?? parts(''), id, inReplyTo);
      if ('message' in sent) return sent;
      const { follower } = sent;
      note(`Running task ${follower.record.id}`);
      void stopped.then(() => follower.close());
      const task = await follower.snapshot();
      await this.follow(follower, task.status);
      return { task };
    } finally {
      clearInterval(keepAlive);
      this.question?.abort();
    }
  }

  private send(content: Parts, taskId: string | undefined, inReplyTo: string | null | undefined): Promise<Sent> {
    const metadata = inReplyTo === undefined ? undefined : { inReplyTo };
    const message = { messageId: newId(), role: 'ROLE_USER', parts: toParts(content), taskId, metadata };
    return this.node.runtime.send(this.access, check(sendMessageRequest, { message }));
  }

  private async follow(follower: Follower, first: TaskStatus): Promise<void> {
    let statuses: TaskStatus[] | undefined = [first];
    while (statuses) {
      // A new status means that the open question no longer needs an answer.
      if (statuses.length > 0) this.question?.abort();
      for (const status of statuses) if (status.state === 'TASK_STATE_WORKING') show(status);
      const last = statuses.at(-1);
      if (last && isAsking(last.state) && !(await this.isQuestionExpired(follower.record.id))) {
        if (!Prompt.available) {
          follower.close();
          return;
        }
        void this.ask(follower, last);
      }
      const events = await follower.next();
      statuses = events?.flatMap((event) => ('statusUpdate' in event ? event.statusUpdate.status : []));
    }
  }

  /** Whether the question is closed already, or is about to be, because its time ran out while no process ran. */
  private async isQuestionExpired(id: string): Promise<boolean> {
    const { store, clock } = this.node.services;
    const task = await store.get(id);
    const question = task && (await readOpenQuestion(store, task));
    return !question || Math.min(question.until ?? Infinity, task.deadline ?? Infinity) <= clock.now();
  }

  private async ask(follower: Follower, status: TaskStatus): Promise<void> {
    const { signal } = (this.question = new AbortController());
    show(status);
    const answer = await this.prompt.ask('> ', signal);
    if (signal.aborted) return;
    if (answer === undefined) {
      follower.close();
      return;
    }
    try {
      const sent = await this.send(parts(answer), follower.record.id, openQuestionId(status));
      if ('follower' in sent) sent.follower.close();
    } catch (error) {
      note(`warning: The answer was not taken. ${(error as Error).message}`);
      // A protocol error means that the task has moved on, so it can still be followed.
      if (!(error instanceof ProtocolError)) follower.close();
    }
  }
}

function show({ message }: TaskStatus): void {
  const { text, data } = readParts(message?.parts ?? []);
  if (text !== '') for (const line of text.split(/\r?\n/)) note(`  ${line}`);
  if (data !== undefined) note(`  ${JSON.stringify(data)}`);
}
