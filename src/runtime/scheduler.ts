import type { Eligibility, Upcoming, Written } from '../store/contract.js';
import { steadyNow } from '../util/clock.js';
import { PollTimer } from '../util/poll-timer.js';
import type { ActiveTasks } from './active-tasks.js';
import { TIME_SLICE_MS, type ClaimDue } from './admission.js';
import { failOverdue } from './deadlines.js';
import type { RuntimeServices } from './services.js';

const BATCH_SIZE = 100;
const TIMER_BATCH_SIZE = 1000;

/** How long to wait before looking again at due tasks that another node was claiming. */
const CONTENDED_WAIT_MS = 50;

/**
 * Resumes stored tasks when they come due, and fails those whose deadline has passed. The queue and all durable timers
 * are rows, so it keeps one timer in memory, for the earliest. It learns of new times by listening to commits.
 */
export class Scheduler {
  private readonly timer: PollTimer;
  private evictedAt = -Infinity;

  constructor(
    private readonly services: RuntimeServices,
    private readonly activeTasks: ActiveTasks,
  ) {
    this.timer = new PollTimer(services.clock, () => this.startDueTasks(), services.logger);
  }

  get idle(): boolean {
    return !this.timer.working;
  }

  start(): void {
    const { feed, admission } = this.services;
    const poll = (): void => this.timer.now();
    feed.observe({
      written: (written) => this.schedule(written),
      storeChanged: (work) => work.includes('tasks') && poll(),
    });
    admission.onRoom(poll);
    poll();
  }

  /** Resolves when the poll under way has ended. Tasks that it claims still reach `ActiveTasks`. */
  async stop(): Promise<void> {
    this.timer.stop();
    await this.timer.working;
  }

  private schedule({ task, entries }: Written): void {
    if (task.dueAt !== null) this.timer.at(task.dueAt);
    if (task.deadline !== null && entries[0]?.entry.type === 'accepted') this.timer.at(task.deadline);
  }

  private async startDueTasks(): Promise<void> {
    const { store, feed, admission, lease, clock } = this.services;
    let { eligibility } = admission;
    const upcoming = await this.lookAhead(eligibility);
    const { deadline } = upcoming;
    const now = clock.now();

    if (deadline !== null && deadline <= now) {
      await failOverdue(feed, await store.overdue(eligibility.agents, BATCH_SIZE, eligibility.correlationId));
    }
    this.timer.at(deadline ?? Infinity);

    const claim: ClaimDue = (room) => store.claim({ ...eligibility, ...room, node: lease.node });
    let { dueAt } = upcoming;
    if (admission.waitsForMemory(dueAt !== null && dueAt <= now ? upcoming.bytes : undefined)) {
      // An evicted task must be replayed, which is not worth it for a task that can pass by way of the reserve.
      if (upcoming.bytes > admission.maxPassingBytes) {
        this.makeRoom(now);
        for (const admitted of await admission.admitOverflow(steadyNow(clock), claim)) this.activeTasks.start(admitted);
      }
      eligibility = { ...eligibility, maxBytes: admission.maxPassingBytes };
      dueAt = await this.nextDueAt(eligibility);
    }
    if (dueAt === null || dueAt > now) {
      admission.noneDue();
      this.timer.at(dueAt ?? Infinity);
      return;
    }
    const claimed = await admission.admitDue(BATCH_SIZE, claim);
    // Admission calls back when a slot comes free.
    if (!claimed) return;
    for (const admitted of claimed) this.activeTasks.start(admitted);
    this.timer.at(claimed.length > 0 ? now : now + CONTENDED_WAIT_MS);
  }

  /**
   * Finds what is next. While tasks have to wait, timers that have come due first join their owners' queues. That goes on
   * with no slot free, so that one owner's many timers do not hide another's.
   */
  private async lookAhead(eligibility: Eligibility): Promise<Upcoming> {
    const { store, admission, clock } = this.services;
    const upcoming = await store.upcoming(eligibility);
    const timerAt = upcoming.timerAt ?? Infinity;
    const now = clock.now();
    if (timerAt > now) this.timer.at(timerAt);
    if (timerAt > now || !(upcoming.queued || admission.congested)) return upcoming;

    const moved = await store.queueTimers(eligibility, TIMER_BATCH_SIZE);
    const next = await store.upcoming(eligibility);
    this.timer.at(Math.max(next.timerAt ?? Infinity, moved > 0 ? now : now + CONTENDED_WAIT_MS));
    return next;
  }

  /** Evicts the tasks whose time slice is over. That visits every task in memory, so it is done once in each slice. */
  private makeRoom(now: number): void {
    if (Math.abs(now - this.evictedAt) >= TIME_SLICE_MS) {
      this.evictedAt = now;
      this.activeTasks.makeRoom();
    }
    this.timer.at(this.evictedAt + TIME_SLICE_MS);
  }

  private async nextDueAt(eligibility: Eligibility): Promise<number | null> {
    // The store would read its whole queue to find that no task is this small.
    return eligibility.maxBytes === 0 ? null : (await this.services.store.upcoming(eligibility)).dueAt;
  }
}
