/**
 * The async context of an agent's code. Tasks share commits and timers, so a callback's context may be that of any
 * request. Each execution therefore starts from a context that holds no request's `AsyncLocalStorage` values.
 *
 * The context also says whose code is running. Before Node 24, each storage that is enabled slows every promise in the
 * process. So there is only one, and it stays enabled only once some agent's code has begun asynchronous work.
 */
import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import type { TaskRecord } from '../../store/contract.js';
import type { Logger } from '../../util/logger.js';
import { logThrown } from './thrown.js';

/** How many unhandled rejections an execution holds back, in case its code awaits them. Further ones are logged at once. */
const MAX_HELD_REJECTIONS = 100;

/** Which code of a task is running: the agent's own outside any step, a step's body, or Baton's. */
export interface Running {
  context: TaskContext;
  code: 'agent' | 'step' | 'runtime';
  step?: string;
}

const storage = new AsyncLocalStorage<Running>();
/** The context in which Baton was imported, before it took any request. */
const cleanContext = new AsyncResource('BatonRoot');
let storageNeeded = false;

export function running(): Running | undefined {
  return storage.getStore();
}

/** Each caller gets a resource of its own, because `enterWith` changes the resource that it is called in. */
function newCleanContext(): AsyncResource {
  return cleanContext.runInAsyncScope(() => new AsyncResource('BatonTask'));
}

/**
 * Marks one execution's code, and logs the rejections that the code leaves unhandled. Sockets and timers that the code
 * creates keep this object alive, so it must not refer to the execution.
 */
export class TaskContext {
  /** What each line in the server's log says of the task. */
  readonly fields: { agent: string; taskId: string; correlationId: string };
  private readonly runtime: Running = { context: this, code: 'runtime' };
  private held: Map<Promise<unknown>, { reason: unknown; inStep: boolean }> | undefined;
  private closed = false;

  constructor(
    { agent, id, correlationId }: TaskRecord,
    private readonly logger: Logger,
  ) {
    this.fields = { agent, taskId: id, correlationId };
  }

  /** The name of this execution's step whose body the running code is inside, if any. */
  get enclosingStep(): string | undefined {
    const now = running();
    return now?.context === this ? now.step : undefined;
  }

  /** Calls the agent's code in a clean context. */
  runAgent<T, Args extends unknown[]>(code: (...args: Args) => T, ...args: Args): T {
    const resource = newCleanContext();
    try {
      return resource.runInAsyncScope(() => storage.run({ context: this, code: 'agent' }, code, ...args));
    } finally {
      // Async ids are consecutive, so they count the promises, timers and I/O that the code created. An async function
      // that never awaits creates only its own promise.
      const created = newCleanContext().asyncId() - resource.asyncId() - 1;
      storageNeeded ||= created > (Reflect.get(code, Symbol.toStringTag) === 'AsyncFunction' ? 1 : 0);
      if (!storageNeeded) storage.disable();
    }
  }

  runStep<T>(step: string, body: () => T): T {
    return this.enter({ context: this, code: 'step', step }, body);
  }

  runRuntime<T>(action: () => T): T {
    return this.enter(this.runtime, action);
  }

  /** Aborts the agent's signals, whose listeners must not see the context of the request that ended the task. */
  runStop(stop: () => void): void {
    if (storageNeeded) this.runRuntime(stop);
    else newCleanContext().runInAsyncScope(stop);
  }

  /** Notes a promise that was rejected with no handler. The code may still await it, so it is logged only by `close`. */
  rejected(promise: Promise<unknown>, reason: unknown, inStep: boolean): void {
    this.held ??= new Map();
    if (this.closed || this.held.size >= MAX_HELD_REJECTIONS) this.logRejection(reason);
    else this.held.set(promise, { reason, inStep });
  }

  handled(promise: Promise<unknown>): void {
    this.held?.delete(promise);
  }

  /** Logs the rejections that nothing awaited. A replay repeats those outside steps, and may yet await them. */
  close(willReplay: boolean): void {
    if (this.closed) return;
    this.closed = true;
    const { held } = this;
    if (!held) return;
    // Node reports that a rejection was handled only after the current promise callbacks have run.
    setImmediate(() => {
      for (const { reason, inStep } of held.values()) if (inStep || !willReplay) this.logRejection(reason);
      held.clear();
    });
  }

  /** Keeps the values that the agent's own code has set, unless the call comes from outside this execution. */
  private enter<T>(next: Running, action: () => T): T {
    storageNeeded = true;
    if (running()?.context === this) return storage.run(next, action);
    return newCleanContext().runInAsyncScope(() => storage.run(next, action));
  }

  /** The logger runs outside the task, or a logger that rejects would be called again for each of its rejections. */
  private logRejection(reason: unknown): void {
    newCleanContext().runInAsyncScope(() =>
      logThrown(this.logger, reason, this.fields, 'A promise was rejected, and nothing awaited it.'),
    );
  }
}
