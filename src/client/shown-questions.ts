import QuickLRU from 'quick-lru';
import { openQuestionId } from '../protocol/messages.js';
import type { Task } from '../protocol/types.js';

/** A client may live as long as its process, so it remembers only its latest tasks. */
const MAX_TASKS = 10_000;

/** Remembers which question of each task a client has shown, so that an answer can name it in `inReplyTo`. */
export class ShownQuestions {
  private readonly byTask = new QuickLRU<string, string>({ maxSize: MAX_TASKS });
  private readonly byAnswer = new QuickLRU<string, string | undefined>({ maxSize: MAX_TASKS });

  /** A task that has gone on is forgotten, because the program may hear of its next question by a webhook. */
  note({ id, status }: Pick<Task, 'id' | 'status'>): void {
    const question = openQuestionId(status);
    if (question === undefined) this.byTask.delete(id);
    else this.byTask.set(id, question);
  }

  /** The question that a message answers. A message that is sent again names the same one, so that it is an exact copy. */
  answeredBy(taskId: string, messageId: string): string | undefined {
    const key = JSON.stringify([taskId, messageId]);
    if (!this.byAnswer.has(key)) this.byAnswer.set(key, this.byTask.get(taskId));
    return this.byAnswer.get(key);
  }
}
