import cluster, { type Worker } from 'node:cluster';
import { fileURLToPath } from 'node:url';
import type { FromChild, ToChild } from './messages.js';

/** A process needs only a moment to hand its tasks over, unless the agent's code blocks it. */
const STOP_TIMEOUT_MS = 5000;

export type Outcome = Extract<FromChild, { type: 'serving' | 'failed' }>;

/** One process that runs child.ts. It loads Baton at once, and the user's files when it is told to start. */
export class ServerProcess {
  /** Resolves to how the process ended, as in "exit code 1". */
  readonly ended: Promise<string>;
  private readonly worker: Worker;
  private readonly ready: Promise<unknown>;

  constructor(readonly nodeVariables: Record<string, string>) {
    cluster.setupPrimary({ exec: fileURLToPath(new URL('child.js', import.meta.url)), args: [] });
    this.worker = cluster.fork(nodeVariables);
    // A message to a process that has just ended fails, and `ended` tells of that.
    this.worker.on('error', () => undefined);
    this.ended = new Promise((resolve) =>
      this.worker.process.once('close', (code, signal) => resolve(signal ?? `exit code ${String(code)}`)),
    );
    this.worker.on('message', (heard: FromChild | null) => {
      if (heard?.type === 'stopped') this.worker.send({ type: 'exit' } satisfies ToChild);
    });
    this.ready = new Promise((resolve) => this.worker.once('message', resolve));
  }

  get alive(): boolean {
    return !this.worker.isDead();
  }

  /** `onFiles` hears of the files that the process reads, also later, when a step imports one. */
  start(message: ToChild, onFiles: (paths: string[], readAfter: number) => void): Promise<Outcome> {
    void this.ready.then(() => this.worker.send(message));
    return new Promise((resolve) => {
      this.worker.on('message', (heard: FromChild | null) => {
        if (heard?.type === 'files') onFiles(heard.paths, heard.readAfter);
        else if (heard?.type === 'serving' || heard?.type === 'failed') resolve(heard);
      });
      void this.ended.then((how) =>
        resolve({ type: 'failed', message: `The process ended as it loaded (${how}).`, missingImport: false }),
      );
    });
  }

  async stop(): Promise<void> {
    void this.ready.then(() => this.worker.send({ type: 'stop' } satisfies ToChild));
    const timeout = setTimeout(() => this.kill(), STOP_TIMEOUT_MS);
    await this.ended;
    clearTimeout(timeout);
  }

  kill(): void {
    this.worker.process.kill('SIGKILL');
  }
}
