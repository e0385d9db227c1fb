import { fork, type ChildProcess } from 'node:child_process';
import type { TaskRecord } from '../../store/contract.js';
import { SetupError } from '../../util/setup-error.js';
import type { FromChild, Loaded, LoadRequest, ToChild, Verdict } from './messages.js';

/** The child process ended or was killed. The message says what the code in it did. */
export class Crash extends Error {}

interface Pending {
  resolve: (answer: Loaded | Verdict) => void;
  reject: (error: Error) => void;
}

/** By default V8 lets the garbage of thousands of replays pile up to several times the live heap. */
const HEAP_FLAGS = ['--max-semi-space-size=4', '--heap-growing-percent=50'];

/** Stands for the request to load the files, where the others have their task's id. */
const LOAD = '';

/** Runs `child.ts`, and kills it if the agents' code blocks it. */
export class ReplayProcess {
  private readonly child: ChildProcess;
  private readonly pending = new Map<string, Pending>();
  private watchdog: NodeJS.Timeout | undefined;
  private failure: Error | undefined;

  /** `patience` is how many milliseconds a replay may block the process. */
  constructor(private readonly patience: number) {
    this.child = fork(new URL('child.js', import.meta.url), {
      execArgv: [...process.execArgv, ...HEAP_FLAGS],
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    process.on('exit', this.close);
    this.child.on('message', (message: FromChild) => this.receive(message));
    // A message that cannot be sent means that the child has exited, which says more.
    this.child.on('error', (error) => this.child.pid ?? this.fail(error));
    this.child.on('exit', (code, signal) => {
      const how =
        signal === 'SIGABRT' ? 'SIGABRT, as when it is out of memory' : (signal ?? `exit code ${String(code)}`);
      this.fail(new Crash(`The code ended its process (${how}).`));
    });
  }

  async load(request: LoadRequest): Promise<Loaded> {
    const loaded = await this.ask<Loaded>(LOAD, { load: request }).catch((error: unknown) => {
      throw error instanceof Crash ? new SetupError(`The files could not be loaded. ${error.message}`) : error;
    });
    // Compiling the files blocks the process too, so the watch begins only now.
    const blocked = `The code blocked its process for ${this.patience / 1000} s. Look for an endless loop outside steps.`;
    this.watchdog = setTimeout(() => this.fail(new Crash(blocked)), this.patience);
    return loaded;
  }

  replay(task: TaskRecord): Promise<Verdict> {
    return this.ask(task.id, { replay: task });
  }

  readonly close = (): void => {
    process.off('exit', this.close);
    clearTimeout(this.watchdog);
    this.child.kill('SIGKILL');
  };

  private ask<Answer>(id: string, message: ToChild): Promise<Answer> {
    if (this.failure) return Promise.reject(this.failure);
    this.child.send(message);
    return new Promise((resolve, reject) => this.pending.set(id, { resolve: resolve as Pending['resolve'], reject }));
  }

  private receive(message: FromChild): void {
    if (this.failure) return;
    this.watchdog?.refresh();
    if ('error' in message) return this.fail(new SetupError(message.error));
    if ('heartbeat' in message) return;
    const [id, answer] = 'loaded' in message ? [LOAD, message.loaded] : [message.id, message.verdict];
    this.pending.get(id)?.resolve(answer);
    this.pending.delete(id);
  }

  private fail(error: Error): void {
    this.failure ??= error;
    this.close();
    for (const { reject } of this.pending.values()) reject(this.failure);
    this.pending.clear();
  }
}
