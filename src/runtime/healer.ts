/**
 * Resumes the paused tasks that this node's code can take on, so that a rollback or a fix needs no operator.
 *
 * - A task that code did not fit is resumed if a dry run shows that this node's code does.
 * - A task that an error paused is resumed if this node would run it on a higher version than the one that threw.
 *
 * Each pause is tried once: those that are there when the node starts, and then new ones, because in a rolling deploy
 * the old nodes go on pausing tasks after the first new one has started.
 */
import { setMaxListeners } from 'node:events';
import QuickLRU from 'quick-lru';
import type { TaskRecord, Written } from '../store/contract.js';
import { UnknownEntry } from '../store/entry-types.js';
import { pausedByCode } from '../store/paused-tasks.js';
import { PollTimer } from '../util/poll-timer.js';
import { versionOf } from './agent-registry.js';
import { checkReplay, loadReplayLog } from './check-replay.js';
import { BATCH, batchesOf } from './replay-batches.js';
import { resumeTask } from './resume.js';
import type { RuntimeServices } from './services.js';

/** Each scan goes this far back, because a pause is committed after its time is taken, and by another node's clock. */
const OVERLAP_MS = 10_000;

export class Healer {
  private readonly timer: PollTimer;
  private readonly stopping = new AbortController();
  private since = 0;
  private agentAdded = false;
  /** The time of the pause that was tried, for each task that the next scan will find again. */
  private readonly tried = new Map<string, number>();
  private readonly resumedHere = new QuickLRU<string, true>({ maxSize: 10_000 });

  constructor(
    private readonly services: RuntimeServices,
    private readonly onlyCorrelationId: string | undefined,
  ) {
    this.timer = new PollTimer(services.clock, () => this.scan(), services.logger);
    setMaxListeners(BATCH.tasks, this.stopping.signal);
  }

  get idle(): boolean {
    return !this.timer.working;
  }

  start(): void {
    this.services.feed.observe({ written: (written) => this.noteOwnWrite(written) });
    this.services.agents.onAdded(() => {
      this.agentAdded = true;
      this.check();
    });
    this.check();
  }

  /** Looks for new pauses. Call it after each heartbeat. */
  check(): void {
    this.timer.now();
  }

  async stop(): Promise<void> {
    this.timer.stop();
    this.stopping.abort();
    await this.timer.working;
  }

  /** Code that passes a dry run and then pauses the task again is not deterministic, and would do so for ever. */
  private noteOwnWrite({ task: { id, pause }, entries }: Written): void {
    if (pause && entries.some(({ entry }) => entry.type === 'paused') && this.resumedHere.delete(id))
      this.tried.set(id, pause.at);
  }

  private async scan(): Promise<void> {
    const { store, clock, logger } = this.services;
    if (this.agentAdded) {
      this.agentAdded = false;
      this.since = 0;
      this.tried.clear();
    }
    const next = clock.now() - OVERLAP_MS;
    let resumed = 0;
    for await (const page of pausedByCode(store.dialect, this.since)) {
      for (const batch of batchesOf(page.filter((task) => this.isWorthTrying(task)))) {
        const outcomes = await Promise.allSettled(batch.map((task) => this.heal(task)));
        if (this.stopping.signal.aborted) return;
        for (const outcome of outcomes) {
          if (outcome.status === 'fulfilled') resumed += Number(outcome.value);
          else if (!(outcome.reason instanceof UnknownEntry)) throw outcome.reason;
        }
        for (const { id, pause } of batch)
          if (pause && pause.at >= next && !this.tried.has(id)) this.tried.set(id, pause.at);
      }
    }
    this.since = next;
    for (const [id, at] of this.tried) if (at < next) this.tried.delete(id);
    if (resumed > 0) logger.info({ tasks: resumed }, 'Resumed the paused tasks that this code can take on.');
  }

  private isWorthTrying(task: TaskRecord): boolean {
    const { id, pause, correlationId } = task;
    const agent = this.services.agents.forTask(task);
    if (!agent || !pause || this.tried.get(id) === pause.at) return false;
    if ((this.onlyCorrelationId ?? correlationId) !== correlationId) return false;
    return pause.cause === 'mismatch' || versionOf(agent) > pause.version;
  }

  private async heal(task: TaskRecord): Promise<boolean> {
    const { store, feed, agents, clock, logger } = this.services;
    const agent = agents.forTask(task);
    if (!agent || !task.pause) return false;
    this.tried.delete(task.id);
    if (task.pause.cause === 'mismatch') {
      const options = { clock, logger, signal: this.stopping.signal };
      if (await checkReplay(agent, task, await loadReplayLog(store, task), options)) return false;
    }
    this.resumedHere.set(task.id, true);
    return 'task' in (await resumeTask(store, task, undefined, feed));
  }
}
