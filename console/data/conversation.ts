import { TaskFold } from '../../src/protocol/fold.js';
import { isAsking, isSettled } from '../../src/protocol/states.js';
import type { Message, StreamResponse, Task } from '../../src/protocol/types.js';
import { Observable } from '../observable.js';
import { pause, Refusal, Unreachable } from './request.js';
import { Call } from './rpc.js';

const REATTACH_AFTER = 1000;

/** A message that named no task, and the reply or the task that came of it. */
export interface Exchange {
  sent: Message;
  reply?: Message;
  fold?: TaskFold;
}

/** Messages to one agent in one context, one task at a time. */
export class Conversation {
  readonly changes = new Observable(0);
  readonly exchanges: Exchange[] = [];
  /** Those that the server answered. */
  readonly calls: Call[] = [];
  /** The stream was cut, and has not been taken up again. */
  cut = false;
  problem: string | undefined;
  private contextId: string | undefined;
  private readonly closed = new AbortController();

  constructor(
    private readonly path: string,
    private readonly streaming: boolean,
  ) {}

  get task(): Task | undefined {
    return this.exchanges.at(-1)?.fold?.task;
  }

  /** Answers the open question, if there is one. It resolves once the agent has the message, and then follows on. */
  send(draft: Message): Promise<void> {
    const { task } = this;
    const asker = task && isAsking(task.status.state) ? this.exchanges.at(-1) : undefined;
    const message = { ...draft, contextId: this.contextId, taskId: asker && task?.id };
    const exchange = asker ?? { sent: message };
    const call = this.streaming
      ? new Call(this.path, 'SendStreamingMessage', { message })
      : new Call(this.path, 'SendMessage', { message, configuration: { returnImmediately: true } });
    this.problem = undefined;

    return new Promise((resolve, reject) => {
      const onEvent = (event: unknown): void => {
        if (this.exchanges.at(-1) !== exchange) this.exchanges.push(exchange);
        this.apply(exchange, event as StreamResponse);
        resolve();
      };
      void this.make(call, onEvent)
        .catch(async (error: unknown) => {
          reject(error instanceof Refusal ? error : new Unreachable());
          // Someone else may have answered first.
          if (asker && error instanceof Refusal) await this.fetchTask(asker, 'GetTask').catch(() => undefined);
        })
        .then(() => this.follow(exchange));
    });
  }

  async cancel(): Promise<void> {
    const exchange = this.exchanges.at(-1);
    if (exchange) await this.fetchTask(exchange, 'CancelTask');
  }

  close(): void {
    this.closed.abort();
  }

  /** A stream that ends before its task has settled was cut. With no streaming, this polls. */
  private async follow(exchange: Exchange): Promise<void> {
    const isOpen = (): boolean => !!exchange.fold && !isSettled(exchange.fold.status.state);
    while (isOpen() && !this.closed.signal.aborted) {
      this.cut = this.streaming;
      this.changed();
      await pause(REATTACH_AFTER);
      try {
        await this.fetchTask(exchange, 'GetTask');
        if (this.streaming && isOpen()) await this.subscribe(exchange);
      } catch (error) {
        if (error instanceof Refusal) this.problem = error.message;
      }
    }
    this.changed();
  }

  /** A subscription outlasts a question, but the answer opens a stream of its own. */
  private async subscribe(exchange: Exchange): Promise<void> {
    const settled = new AbortController();
    const onEvent = (event: unknown): void => {
      this.apply(exchange, event as StreamResponse);
      if (exchange.fold && isSettled(exchange.fold.status.state)) settled.abort();
    };
    await this.make(new Call(this.path, 'SubscribeToTask', { id: exchange.fold?.task.id }), onEvent, settled.signal);
  }

  private fetchTask(exchange: Exchange, method: 'GetTask' | 'CancelTask'): Promise<void> {
    const call = new Call(this.path, method, { id: exchange.fold?.task.id });
    return this.make(call, (task) => this.apply(exchange, { task: task as Task }));
  }

  private async make(call: Call, onResult: (result: unknown) => void, ...signals: AbortSignal[]): Promise<void> {
    const record = (): void => {
      if (call.received > 0 && !this.calls.includes(call)) this.calls.push(call);
      this.changed();
    };
    const onEach = (result: unknown): void => {
      onResult(result);
      record();
    };
    await call.send(onEach, AbortSignal.any([this.closed.signal, ...signals])).finally(record);
  }

  private apply(exchange: Exchange, event: StreamResponse): void {
    if (exchange.fold) exchange.fold.apply(event);
    else if ('task' in event) exchange.fold = new TaskFold(event.task);
    else if ('message' in event) exchange.reply = event.message;
    this.contextId ??= exchange.fold?.task.contextId ?? exchange.reply?.contextId;
    this.cut = false;
    this.problem = undefined;
  }

  private changed(): void {
    this.changes.set(this.changes.value + 1);
  }
}
