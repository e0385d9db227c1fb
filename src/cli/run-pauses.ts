/** Pauses in `baton run`. No operator or deploy will come while it waits, so a pause in its run ends the command. */
import type { Observer } from '../runtime/commit-feed.js';
import { resumeTask } from '../runtime/resume.js';
import type { Store, TaskRecord, Written } from '../store/contract.js';
import type { PausedEntry } from '../store/entries.js';
import { describePause } from '../timeline/annotations.js';

export class RunPauses implements Observer {
  /** Resolves when a task of the run pauses in this process, or an operator pauses the task that is being followed. */
  readonly paused: Promise<void>;
  private notePause = (): void => undefined;
  private reading = Promise.resolve();
  private readQueued = false;

  constructor(
    private readonly store: Store,
    private readonly followed: Pick<TaskRecord, 'id' | 'correlationId'>,
  ) {
    this.paused = new Promise((resolve) => (this.notePause = resolve));
  }

  written({ task }: Written): void {
    if (task.pause) this.notePause();
  }

  storeChanged(): void {
    if (this.readQueued) return;
    this.readQueued = true;
    this.reading = this.reading.then(async () => {
      this.readQueued = false;
      // The runtime reports a store that fails, and the next heartbeat brings another read.
      const task = await this.store.get(this.followed.id).catch(() => undefined);
      if (task?.pause) this.notePause();
    });
  }

  /** Resumes the task that was named, and the others of its run unless an operator paused them. */
  async resume(): Promise<void> {
    for (const task of await this.pausedTasks()) {
      if (task.id === this.followed.id || task.pause?.cause !== 'operator') await resumeTask(this.store, task, 'local');
      else this.notePause();
    }
  }

  /** Says of each paused task why it is. */
  async describe(): Promise<string[]> {
    const lines: string[] = [];
    for (const { id, agent } of await this.pausedTasks()) {
      const last = (await this.store.read(id, { types: ['paused'] })).at(-1);
      if (last) lines.push(`Task ${id} of ${agent} is paused ${describePause(last.entry as PausedEntry)}`);
    }
    return lines;
  }

  private async pausedTasks(): Promise<TaskRecord[]> {
    return (await this.store.correlated(this.followed.correlationId)).filter(({ pause }) => pause);
  }
}
