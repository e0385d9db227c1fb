import { setTimeout as delay } from 'node:timers/promises';
import { batchesOf } from '../../runtime/replay-batches.js';
import type { TaskRecord } from '../../store/contract.js';
import type { Loaded, LoadRequest, Verdict } from './messages.js';
import { Crash, ReplayProcess } from './replay-process.js';

/** A batch that takes longer than this has code that waits for something, so the next starts beside it. */
const SLOW_BATCH_MS = 250;
const MAX_IN_PROGRESS = { tasks: 2500, bytes: 16 * 2 ** 20 };
/** Each crash costs a wait and a new process, so code that crashes on every task would take days to check. */
const MAX_CRASHES = 3;
const PATIENCE_MS = 5000;

const GAVE_UP: Verdict = {
  outcome: 'unknown',
  reason: `The check gave up after the code crashed on ${MAX_CRASHES} tasks.`,
};

type OnVerdict = (task: TaskRecord, verdict: Verdict) => void;

/** Replays tasks in a child process. When the code crashes it, this finds the task to blame and starts another. */
export class Supervisor {
  private child: ReplayProcess | undefined;
  private readonly inProgress = new Map<TaskRecord, Promise<void>>();
  /** The tasks that were in the process when it failed. */
  private readonly interrupted: TaskRecord[] = [];
  private crashes = 0;

  constructor(
    private readonly request: LoadRequest,
    private readonly patience = PATIENCE_MS,
  ) {}

  start(): Promise<Loaded> {
    this.child = new ReplayProcess(this.patience);
    return this.child.load(this.request);
  }

  async replay(pages: AsyncIterable<TaskRecord[]>, onVerdict: OnVerdict): Promise<void> {
    for await (const page of pages) {
      for (const batch of batchesOf(page)) {
        if (this.interrupted.length > 0 || !this.hasRoomFor(batch)) await this.finish(onVerdict);
        const child = await this.currentChild();
        for (const task of batch) {
          const replayed = (child?.replay(task) ?? Promise.resolve(GAVE_UP)).then(
            (verdict) => onVerdict(task, verdict),
            () => void this.interrupted.push(task),
          );
          this.inProgress.set(
            task,
            replayed.then(() => void this.inProgress.delete(task)),
          );
        }
        await Promise.race([
          Promise.all(batch.flatMap((task) => this.inProgress.get(task) ?? [])),
          delay(SLOW_BATCH_MS),
        ]);
      }
    }
    await this.finish(onVerdict);
  }

  close(): void {
    this.child?.close();
  }

  private hasRoomFor(batch: TaskRecord[]): boolean {
    const tasks = [...this.inProgress.keys(), ...batch];
    const bytes = tasks.reduce((sum, task) => sum + task.bytes, 0);
    return tasks.length <= MAX_IN_PROGRESS.tasks && bytes <= MAX_IN_PROGRESS.bytes;
  }

  /** Waits for the tasks in progress. One that a crash interrupted is to blame only if it also crashes when alone. */
  private async finish(onVerdict: OnVerdict): Promise<void> {
    await Promise.all(this.inProgress.values());
    if (this.interrupted.length > 0) this.child = undefined;
    for (const task of this.interrupted.splice(0)) onVerdict(task, await this.replayAlone(task));
  }

  private async replayAlone(task: TaskRecord): Promise<Verdict> {
    try {
      return (await (await this.currentChild())?.replay(task)) ?? GAVE_UP;
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
      this.child = undefined;
      this.crashes++;
      return { outcome: 'unknown', reason: error.message };
    }
  }

  /** Resolves to undefined once the check has given up. */
  private async currentChild(): Promise<ReplayProcess | undefined> {
    if (!this.child && this.crashes < MAX_CRASHES) await this.start();
    return this.child;
  }
}
