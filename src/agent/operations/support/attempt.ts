import { systemClock } from '../../../util/clock.js';
import { TimedOut } from '../../api/outcomes.js';
import { LazyAbort } from './lazy-abort.js';

const NOT_STARTED = Promise.resolve();

/** One call of a step's body. An abort or a timeout ends the attempt even if the body ignores its signal. */
export class Attempt extends LazyAbort {
  /** What the body returned, which may not have settled when the attempt was aborted. */
  body: Promise<unknown> = NOT_STARTED;
  /** The ids of the files that the body has begun to save, and whether each is whole. */
  files: Map<string, boolean> | undefined;
  private finished = false;
  /** The `reject` of each promise that an abort must settle. */
  private readonly interrupts = new Set<(reason: Error) => void>();

  constructor(private readonly name: string) {
    super();
  }

  async run(timeout: number | undefined, body: () => unknown): Promise<unknown> {
    // A step's body takes real time, even under a test's clock.
    const cancelTimeout =
      timeout === undefined
        ? undefined
        : systemClock.at(systemClock.now() + timeout, () =>
            this.abort(new TimedOut(`The step "${this.name}" took longer than ${timeout} ms.`)),
          );
    try {
      return await this.unlessAborted(() => (this.body = Promise.resolve(body())));
    } finally {
      this.finished = true;
      cancelTimeout?.();
    }
  }

  override abort(reason: Error): void {
    for (const interrupt of this.interrupts) interrupt(reason);
    super.abort(reason);
  }

  openFiles(): Map<string, boolean> {
    if (this.reason) throw this.reason;
    if (this.finished) throw new Error(`The step "${this.name}" is over.`);
    return (this.files ??= new Map<string, boolean>());
  }

  /** Appends to the log for the body. It rejects once the attempt has ended, to stop a loop that ignores its signal. */
  write(append: () => Promise<void> | undefined): Promise<void> {
    const committed = this.finished || this.reason ? undefined : append();
    if (!committed && !this.finished && !this.reason) return Promise.resolve();
    const result = this.unlessAborted(() => committed ?? Promise.reject(new Error(`The step "${this.name}" is over.`)));
    result.catch(() => undefined);
    return result;
  }

  private async unlessAborted<T>(start: () => T | Promise<T>): Promise<T> {
    if (this.reason) throw this.reason;
    let interrupt!: (reason: Error) => void;
    try {
      return await new Promise<T>((resolve, reject) => {
        this.interrupts.add((interrupt = reject));
        Promise.resolve(start()).then(resolve, reject);
      });
    } finally {
      this.interrupts.delete(interrupt);
    }
  }
}
