import { agentMessage, type TaskIds } from '../../../protocol/messages.js';
import type { Message, Metadata, Part } from '../../../protocol/types.js';
import type { Entry, QuestionEntry, WorkingEntry } from '../../../store/entries.js';
import { TimedOut } from '../../api/outcomes.js';
import type { Host } from '../../replay/host.js';
import type { Replayer } from '../../replay/replayer.js';
import { storeError } from '../../replay/stored-errors.js';

export interface Question {
  op: string;
  state: QuestionEntry['state'];
  parts: Part[];
  /** How many milliseconds to wait for the answer, from when the question is sent. */
  timeout?: number | undefined;
  /** A fixed time at which to stop waiting, for a question with no `timeout`. */
  until?: number | undefined;
  /** For another agent's question that is passed on as it is: its message, and the metadata of its event. */
  original?: { message: Message | undefined; metadata: Metadata | undefined };
}

/** The entries that withdraw the open question at its timeout. */
export function withdrawal(op: string): Entry[] {
  return [timedOut(op), { type: 'working' }];
}

function timedOut(op: string): Entry {
  return { type: 'result', op, error: storeError(new TimedOut('No answer came in time.')) };
}

/**
 * Sends a task's questions and progress to its caller. A task has only one status, so questions are sent one at a time,
 * and progress is held back while one is open.
 */
export class Questions {
  /** The key of the question that awaits an answer, or that is being written to the log. */
  open: string | undefined;
  /** The latest progress that was reported while a question was open. */
  heldProgress: Message | undefined;
  private readonly queue: Question[] = [];
  private readonly cancelWait = new Map<string, () => void>();

  constructor(
    private readonly task: TaskIds,
    private readonly host: Host,
    private readonly replayer: Replayer,
  ) {}

  /** Sends the held progress and the next queued question, unless a question is still open. */
  sendNext(): void {
    if (this.open !== undefined) return;
    const held = this.heldProgress;
    this.heldProgress = undefined;
    if (held) this.replayer.work(() => this.host.append([{ type: 'working', message: held }]));
    const question = this.queue.shift();
    if (question) this.send(question);
  }

  /** With `op`, the entry also finishes that `task.progress` operation. */
  reportProgress(message: Message, op?: string, more?: Pick<WorkingEntry, 'metadata' | 'relayed'>): Promise<void> {
    this.heldProgress = this.open === undefined ? undefined : message;
    return this.host.append([
      {
        type: this.heldProgress ? 'held' : 'working',
        message,
        ...(op !== undefined && { op }),
        ...more,
      },
    ]);
  }

  ask(question: Question): void {
    this.queue.push(question);
    this.awaitAnswer(question.op, question.until ?? Infinity);
    this.sendNext();
  }

  /** Waits for the answer to an open or queued question. At `until`, the question is withdrawn with `TimedOut`. */
  awaitAnswer(op: string, until: number): void {
    this.cancelWait.get(op)?.();
    const withdraw = (): Promise<void> => {
      const queued = this.queue.findIndex((question) => question.op === op);
      if (queued >= 0) {
        this.queue.splice(queued, 1);
        return this.host.append([timedOut(op)]);
      }
      return this.host.append(withdrawal(op), { stillWanted: () => this.open === op });
    };
    this.cancelWait.set(
      op,
      this.replayer.wait(until, () => this.replayer.work(withdraw)),
    );
  }

  /** Closes the open question, once the log holds its answer or its timeout. */
  close(): void {
    if (this.open === undefined) return;
    this.cancelWait.get(this.open)?.();
    this.cancelWait.delete(this.open);
    this.open = undefined;
  }

  private send({ op, state, parts, timeout, until, original }: Question): void {
    this.replayer.work(() => {
      const entry: Entry = { type: 'question', op, state, message: agentMessage(this.task, parts) };
      // The question keeps an id of ours, by which an answer says what it replies to.
      if (original) entry.message = original.message && Object.assign({}, original.message, entry.message);
      if (original?.metadata) entry.metadata = original.metadata;
      entry.until = timeout === undefined ? until : this.host.clock.now() + timeout;
      if (entry.until !== undefined) this.awaitAnswer(op, entry.until);
      return this.host.append([entry]);
    });
    this.open = op;
  }
}
