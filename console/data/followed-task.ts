import { questionKey } from '../../src/admin/question-key.js';
import { TaskFold } from '../../src/protocol/fold.js';
import { isSettled, isTerminal } from '../../src/protocol/states.js';
import type { StreamResponse, Task } from '../../src/protocol/types.js';
import { whileOpen } from './questions.js';
import { ApiError, delay } from './request.js';
import type { Method, RpcRequest } from './rpc.js';

const RETRY_DELAY_MS = 1000;

/** How a followed task reaches its agent, and tells its view of a change. */
export interface AgentConnection {
  readonly streaming: boolean;
  request(method: Method, params: object): RpcRequest;
  changed(): void;
}

/** The response to a message, of which the first event has been read. */
export interface OpenStream {
  first: StreamResponse;
  rest: AsyncIterable<unknown>;
  connection: AbortController;
}

/** A task that is kept up to date until it ends, whoever answers its questions. */
export class FollowedTask {
  /** Whether the stream was cut and has not been re-attached yet. */
  disconnected = false;
  problem: string | undefined;
  private fold: TaskFold | undefined;
  private isGone = false;
  private following = new AbortController();

  constructor(
    private readonly agent: AgentConnection,
    readonly id: string,
  ) {}

  /** The task, once it has been read. */
  get task(): Task | undefined {
    return this.fold?.task;
  }

  /** The key of the open question. */
  get question(): string | undefined {
    return this.fold && questionKey(this.fold.status);
  }

  get isOver(): boolean {
    return this.isGone || (!!this.fold && isTerminal(this.fold.status.state));
  }

  private get isSettled(): boolean {
    return !!this.fold && isSettled(this.fold.status.state);
  }

  /** Follows the task, from `stream` if there is one. Any earlier stream is closed, so that no event comes twice. */
  follow(stream?: OpenStream): void {
    this.stop();
    this.following = stream?.connection ?? new AbortController();
    if (stream) this.apply(stream.first);
    void this.keepUp(this.following.signal, stream?.rest);
  }

  stop(): void {
    this.following.abort();
  }

  async cancel(): Promise<void> {
    const task = (await this.agent.request('CancelTask', { id: this.id }).send()) as Task;
    this.apply({ task });
    this.follow();
  }

  private async keepUp(signal: AbortSignal, events: AsyncIterable<unknown> | undefined): Promise<void> {
    if (events && this.agent.streaming) await this.attempt(signal, () => this.readUntilSettled(events));
    while (!this.isOver && !signal.aborted) {
      const { question } = this;
      if (question !== undefined) await whileOpen(this.id, question, signal);
      await this.attempt(signal, () => this.catchUp(signal));
      const hasMovedOn = this.question !== undefined && this.question !== question;
      if (!hasMovedOn) await delay(RETRY_DELAY_MS);
    }
  }

  /** Reads the whole task, since a stream holds no answers, and then subscribes if the task is working. */
  private async catchUp(signal: AbortSignal): Promise<void> {
    await this.read(signal);
    if (!this.agent.streaming || this.isSettled) return;
    try {
      await this.readUntilSettled(this.agent.request('SubscribeToTask', { id: this.id }).results(signal));
    } catch (error) {
      // The task may have ended between the two requests.
      if (error instanceof ApiError) await this.read(signal);
      if (!this.isOver) throw error;
    }
  }

  private async read(signal: AbortSignal): Promise<void> {
    this.apply({ task: (await this.agent.request('GetTask', { id: this.id }).send(signal)) as Task });
  }

  private async readUntilSettled(events: AsyncIterable<unknown>): Promise<void> {
    for await (const event of events) {
      this.apply(event as StreamResponse);
      if (this.isSettled) return;
    }
  }

  private async attempt(signal: AbortSignal, read: () => Promise<void>): Promise<void> {
    try {
      await read();
    } catch (error) {
      if (signal.aborted) return;
      const refusal = error instanceof ApiError ? error : undefined;
      this.isGone = refusal?.status === 404;
      this.problem = this.isGone ? 'This task is no longer in the store.' : refusal?.message;
      this.disconnected = !refusal && this.agent.streaming;
      this.agent.changed();
    }
  }

  private apply(event: StreamResponse): void {
    if (this.fold) this.fold.apply(event);
    else if ('task' in event) this.fold = new TaskFold(event.task);
    this.disconnected = false;
    this.problem = undefined;
    this.agent.changed();
  }
}
