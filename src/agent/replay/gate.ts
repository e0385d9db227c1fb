/**
 * Decides when a replay may start an operation, or end its task. Recorded results reach the code whatever it decides.
 *
 * Strict replay: the code of a versioned agent must reach every operation that the log records before anything starts.
 * Until then, each start is held. Code that fits the log never needs a held operation to get there, because every
 * recorded operation was first called on the strength of results that the log has. So if the code stalls, with
 * something held and no result left to give it, it does not fit.
 *
 * In any replay, a finished sleep that the code now wants to be longer holds new operations until that time.
 */
import { AsyncResource } from 'node:async_hooks';
import { AwaitWatcher } from './await-watcher.js';
import type { Replayer } from './replayer.js';
import type { TaskContext } from './task-context.js';

/** An agent with no version is `lenient`. A `dry` replay starts nothing, and always ends by stalling. */
export type ReplayMode = 'lenient' | 'strict' | 'dry';

/** Stands for the end of the task among the keys of held operations. */
export const END = 'end';

/** Code that has done I/O outside a step gets this long to reach its next recorded operation. */
const IO_GRACE_MS = 5000;
/** How long a dry replay waits for code that awaits no operation at all. */
const DRY_TIMEOUT_MS = 10_000;

export class ReplayGate {
  /** The recorded operations that the code has yet to call: those that it must, and those that it may. */
  readonly unreached = new Set<string>();
  readonly unreachedOptional = new Set<string>();
  private readonly held = new Map<string, { start: () => void; recorded: boolean }>();
  private notBefore: number | undefined;
  private waitingForSleep = false;
  private closed = false;
  /** Exists for as long as the code is watched for a stall. */
  private watcher: AwaitWatcher | undefined;
  private immediate: NodeJS.Immediate | undefined;
  private graceTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly mode: ReplayMode,
    private readonly replayer: Replayer,
    private readonly context: TaskContext,
    private readonly onStall: () => void,
  ) {}

  /** Call this when the recorded operations have been added, before the code runs. */
  begin(): void {
    if (!this.blocked) return;
    this.watcher = new AwaitWatcher(this.context, () => undefined);
    if (this.mode === 'dry') this.checkSoon();
  }

  /** Notes that the code has called an operation, and says whether the log records it. */
  reach(op: string): boolean {
    if (!this.unreached.delete(op) && !this.unreachedOptional.delete(op)) return false;
    if (!this.blocked && this.watcher) this.release();
    else if (this.graceTimer) this.checkSoon();
    return true;
  }

  /** Calls `start` now, or as soon as it may. `recorded` says that an earlier execution began the operation. */
  pass(op: string, start: () => void, recorded = false): void {
    if (!this.blocked && (recorded || this.notBefore === undefined)) return start();
    this.held.set(op, { start: AsyncResource.bind(start), recorded });
    if (this.blocked) this.checkSoon();
    else this.awaitSleep();
  }

  holdUntil(time: number): void {
    this.notBefore = Math.max(time, this.notBefore ?? time);
  }

  /** The keys of the held operations. A question that has been answered meanwhile is not among them. */
  heldOperations(): string[] {
    return [...this.held.keys()].filter((op) => this.isWanted(op));
  }

  /** Starts nothing more, because the task has paused or stopped. */
  close(): void {
    this.closed = true;
    this.stopWatching();
  }

  /** Whether nothing may start, even an operation that an earlier execution began. */
  get blocked(): boolean {
    return this.closed || this.mode === 'dry' || (this.mode === 'strict' && this.unreached.size > 0);
  }

  private isWanted(op: string): boolean {
    return op === END || this.replayer.isPending(op);
  }

  private release(): void {
    this.stopWatching();
    for (const [op, { start, recorded }] of this.held) {
      if (this.closed || (!recorded && this.notBefore !== undefined)) continue;
      this.held.delete(op);
      if (this.isWanted(op)) start();
    }
    if (this.held.size > 0) this.awaitSleep();
  }

  private awaitSleep(): void {
    const time = this.notBefore;
    if (time === undefined || this.waitingForSleep) return;
    this.waitingForSleep = true;
    this.replayer.wait(time, () => {
      this.waitingForSleep = false;
      if (this.notBefore === time) this.notBefore = undefined;
      this.release();
    });
  }

  /** Looks for a stall on the next turn of the event loop, when promise callbacks have run as far as they can. */
  private checkSoon(): void {
    if (!this.watcher) return;
    clearTimeout(this.graceTimer);
    this.graceTimer = undefined;
    this.immediate ??= this.context.runRuntime(() => setImmediate(() => this.check()));
  }

  private check(): void {
    this.immediate = undefined;
    if (this.replayer.hasResults) return this.checkSoon();
    const grace = this.grace();
    if (grace === 0) this.onStall();
    else if (grace < Infinity) this.graceTimer = setTimeout(this.onStall, grace);
  }

  /** How long the code may yet take to reach a recorded operation. */
  private grace(): number {
    if (this.unreached.size + this.unreachedOptional.size === 0) return 0;
    if (this.heldOperations().length === 0) return this.mode === 'dry' ? DRY_TIMEOUT_MS : Infinity;
    return this.watcher?.startedIo ? IO_GRACE_MS : 0;
  }

  private stopWatching(): void {
    if (!this.watcher) return;
    this.watcher.stop();
    clearImmediate(this.immediate);
    clearTimeout(this.graceTimer);
    this.watcher = this.immediate = this.graceTimer = undefined;
  }
}
