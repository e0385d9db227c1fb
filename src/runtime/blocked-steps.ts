import type { Logger } from '../util/logger.js';

/** The process counts as blocked when its heartbeat is this late. */
const BLOCKED_AFTER_MS = 1000;

const MAX_STEPS_LOGGED = 10;

interface WatchedStep {
  step: string;
  agent: string;
  taskId: string;
}

/** Logs which step blocked the main thread. It notices a block by the heartbeat being late. */
export class BlockedSteps {
  private readonly running = new Set<WatchedStep>();
  /** When the last check was made. Both times are by `performance.now()`. */
  private checkedAt = performance.now();
  private heartbeatAt = this.checkedAt;

  constructor(
    private readonly heartbeatInterval: number,
    private readonly logger: Logger,
  ) {}

  noteHeartbeat(): void {
    this.check();
    this.heartbeatAt = performance.now();
  }

  /** Runs an attempt of a step, and returns its promise. */
  watch<T>(step: WatchedStep, attempt: () => Promise<T>): Promise<T> {
    this.check();
    const outcome = attempt();
    this.running.add(step);
    this.check(step, true);
    const ended = (): void => {
      this.check(step);
      this.running.delete(step);
    };
    outcome.then(ended, ended);
    return outcome;
  }

  /**
   * Logs a block that has just ended. Only a step that blocks before its first `await` is `certain`. Otherwise any running
   * step may be the cause, and the `likeliest` is one that ends along with the block.
   */
  private check(likeliest?: WatchedStep, certain = false): void {
    const since = this.checkedAt;
    const now = performance.now();
    this.checkedAt = now;
    const late = now - this.heartbeatAt - this.heartbeatInterval;
    if (Math.min(late, now - since) < BLOCKED_AFTER_MS || this.running.size === 0) return;
    const steps = [...new Set([...(likeliest ? [likeliest] : []), ...(certain ? [] : this.running)])];
    const what = steps.length === 1 && steps[0] ? `the step "${steps[0].step}"` : `${steps.length} steps`;
    this.logger.warn(
      { blockedMs: Math.round(now - since), steps: steps.slice(0, MAX_STEPS_LOGGED) },
      `The process was blocked during ${what}, so no other task or request could move. ` +
        'Run synchronous work in a worker thread or a child process.',
    );
  }
}
