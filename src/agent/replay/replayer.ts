/**
 * Deterministic replay: how an ordinary async function survives a crash or a long wait.
 *
 * A function's state cannot be saved. So to resume a task, Baton calls the agent's function again from the top. Each
 * durable operation has a key, which is the same on every execution. If the log holds a result for that key, the code
 * gets that result and the work is not done again. This is where a finished step's result is replayed: see
 * `replayOrStart`. The code soon reaches the point where it stopped, and carries on from there.
 *
 *   operation called ──not in the log──▶ work or wait ──▶ entry committed ──▶ ready ──▶ returned to the code
 *           └──────────in the log───────────────────────────────────────────────▲
 *
 * The log is the authority. Even on the first execution, the code learns a result only from a committed entry.
 *
 * The timing rule: ready results are returned one at a time, in the order of the log, and the next only after all the
 * promise callbacks that the last one set off have run. So `Promise.race` has the same winner on every replay. A result
 * is ready only once the code has asked for it, so a step that was since removed from the code blocks nothing here.
 * Whether code that differs from the log may go on is for `gate.ts` to decide.
 *
 * When nothing is ready, no work is in progress and there is something to wait for, the execution suspends. Its host
 * may then park the task: drop it from memory, and replay it when it is due. A wait that lost a race must not park code
 * that has moved on, which `await-watcher.ts` detects.
 */
import TinyQueue from 'tinyqueue';
import type { Entry, Logged } from '../../store/entries.js';
import { finishedOperation } from '../../store/entry-types.js';
import { AwaitWatcher } from './await-watcher.js';
import { afterMicrotasks, type Host, type Listening } from './host.js';
import { running, type TaskContext } from './task-context.js';
import { Waits } from './waits.js';

/** A long replay yields to the event loop after this many results. */
const RESULTS_PER_TURN = 500;
/** How long parking is put off for code that awaits a promise which may not depend on any operation. */
const PARKING_DELAY_MS = 5000;

/** A committed result that the code has asked for and not yet been given. */
interface ReadyResult {
  seq: number;
  entry: Entry;
  settle: (entry: Entry) => void;
}

/** Matches one execution's operations with the log, and decides when the execution suspends. */
export class Replayer {
  /** Set once an operation has begun that may turn from work to a wait, such as a call or a step with retries. */
  waitsMayFollow = false;
  /** The highest `seq` of the results that the code has been given. */
  deliveredThrough = 0;
  /** The operations that the log has finished and the code has not yet called. */
  private readonly recorded = new Map<string, Logged>();
  /** The operations that the code has called and the log has not yet finished. */
  private readonly pending = new Map<string, (entry: Entry) => void>();
  private readonly ready = new TinyQueue<ReadyResult>([], (a, b) => a.seq - b.seq);
  private readonly waits: Waits;
  /** How many jobs that were passed to `work` are in progress. */
  private working = 0;
  private readonly connections: Record<Listening, number> = { local: 0, remote: 0 };
  private unloadDelays = 0;
  private settledCount = 0;
  private scheduled = false;
  private suspended = false;
  private waking: Promise<void> | undefined;
  private unloadRequested = false;
  private halted = false;
  private stopped = false;
  private onCaughtUp: (() => void) | undefined;
  private watcher: AwaitWatcher | undefined;
  private cancelParkingDelay: (() => void) | undefined;

  constructor(
    private readonly host: Host,
    private readonly context: TaskContext,
    /** Called with the error of a job that rejects. */
    private readonly onError: (error: unknown) => void,
  ) {
    this.waits = new Waits(host.clock, () => this.schedule());
  }

  /** Whether the code has yet to reach an operation that an earlier execution finished. */
  get replaying(): boolean {
    return this.recorded.size > 0;
  }

  /** Whether a result is on its way to the code. */
  get hasResults(): boolean {
    return this.ready.length > 0;
  }

  /** Whether the execution has suspended because it has nothing to do. */
  get waiting(): boolean {
    return this.suspended && !this.hasResults && !this.watcher;
  }

  /** Whether the log has finished an operation that the code is about to call. */
  isFinished(op: string): boolean {
    return this.recorded.has(op);
  }

  isPending(op: string): boolean {
    return this.pending.has(op);
  }

  /** The keys of the operations that the code has called and the log has not finished. */
  unfinished(): string[] {
    return [...this.pending.keys()];
  }

  /** The committed results that the code has asked for and not been given. */
  undelivered(): Entry[] {
    return this.ready.data.map(({ entry }) => entry);
  }

  /** Takes in a committed entry. `op` is the key of the operation that it finishes, if it finishes one. */
  absorb(logged: Logged, op = finishedOperation(logged.entry)): void {
    if (op === undefined) return;
    const settle = this.pending.get(op);
    if (settle) {
      this.pending.delete(op);
      this.makeReady(logged, settle);
    } else {
      this.recorded.set(op, logged);
    }
  }

  /**
   * Replays an operation's recorded result, or calls `start` if the log has none. `start` must lead to an entry that
   * finishes the operation. Either way, `settle` is called with that entry.
   */
  replayOrStart(op: string, start: () => void, settle: (entry: Entry) => void): void {
    const logged = this.recorded.get(op);
    if (logged) {
      this.recorded.delete(op);
      this.makeReady(logged, settle);
    } else {
      this.pending.set(op, settle);
      start();
    }
  }

  /** Runs a job, such as a step or a write. The execution does not suspend until the job is done. */
  work(job: () => Promise<void>): void {
    if (this.stopped) return;
    this.working++;
    const waking = this.wake();
    void (waking ? waking.then(job) : job()).then(() => {
      this.working--;
      this.schedule();
    }, this.onError);
  }

  /**
   * Calls back at a time, and returns the function that cancels the wait. The time must follow from the log, because
   * the task may be parked and a later execution must then wait for it instead.
   */
  wait(until: number, onDue: () => void): () => void {
    const cancel = this.waits.add(until, onDue);
    // If the execution is suspended, its host may be waiting for a later time than this one.
    void this.wake();
    this.schedule();
    return cancel;
  }

  /**
   * Keeps the execution in memory while it is suspended, because it has a connection to another agent. Code that calls
   * the returned function to stop listening must also call `work` or `wait`, or the execution will stall.
   */
  listen(remote: boolean): () => void {
    const kind = remote ? 'remote' : 'local';
    this.connections[kind]++;
    void this.wake();
    this.schedule();
    return () => this.connections[kind]--;
  }

  /**
   * Puts off `unload` and a shutdown as a job does, but lets the execution suspend. Code that calls the returned
   * function to end the delay must also call `work` or `wait`.
   */
  delayUnload(): () => void {
    this.unloadDelays++;
    return () => this.unloadDelays--;
  }

  /** From now on, calls back whenever the code has been given every result that it has asked for. */
  whenCaughtUp(callback: () => void): void {
    this.onCaughtUp = callback;
    this.context.runRuntime(() => this.schedule());
  }

  /** Has the host drop the execution from memory as soon as no job is in progress. The task is due again at once. */
  unload(): void {
    this.unloadRequested = true;
    this.schedule();
  }

  /** Like `unload`, but meanwhile the code gets no result and no wait ends. */
  halt(): void {
    this.halted = true;
    this.unload();
  }

  /** Notes that an unfinished operation is awaited. A call awaits its own parts, which says nothing of the agent's code. */
  readonly noteAwait = (): void => {
    if (this.watcher && running()?.code !== 'runtime') this.stopWatching();
  };

  /** Stops watching what the code awaits, so that the execution may suspend for as long as its waits say. */
  private readonly stopWatching = (): void => {
    if (!this.watcher) return;
    this.watcher.stop();
    this.watcher = undefined;
    const cancelDelay = this.cancelParkingDelay;
    this.cancelParkingDelay = undefined;
    if (this.stopped) return;
    this.context.runRuntime(() => {
      cancelDelay?.();
      // A suspended execution has had its host keep it in memory, and must now give the real time.
      void this.wake();
      this.schedule();
    });
  };

  stop(): void {
    this.stopped = true;
    this.stopWatching();
    this.waits.setTimer(Infinity);
  }

  private makeReady({ seq, entry }: Logged, settle: (entry: Entry) => void): void {
    this.ready.push({ seq, entry, settle });
    this.schedule();
  }

  private schedule(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    if (this.settledCount % RESULTS_PER_TURN === RESULTS_PER_TURN - 1) setImmediate(this.turn);
    else afterMicrotasks(this.turn);
  }

  /** Does the next thing: returns one result to the code, ends one wait that is due, or suspends. */
  private readonly turn = (): void => {
    this.scheduled = false;
    if (this.stopped || this.waking) return;
    const now = this.host.clock.now();
    if (this.unloadRequested && this.working + this.unloadDelays === 0) return this.host.suspend(-Infinity);
    if (this.halted) return;
    if (!this.hasResults) this.onCaughtUp?.();
    if (this.watcher?.stillAwaiting() === false) {
      this.stopWatching();
      return;
    }

    const until = this.waits.earliest();
    const listening = this.connections.remote > 0 ? 'remote' : this.connections.local > 0 ? 'local' : undefined;
    if (this.ready.length > 0 || (until !== undefined && until <= now)) {
      if (this.working === 0 && this.host.yieldSlot()) this.suspended = true;
      if (this.wake()) return;
      // Results come before waits, because a replay must reach all its timers before it knows which is earliest.
      const result = this.ready.pop();
      const othersMayWait = this.waitsMayFollow && this.pending.size + this.ready.length > 0;
      if (result && (until !== undefined || listening || othersMayWait))
        this.watcher ??= new AwaitWatcher(this.context, this.stopWatching);
      if (result && result.seq > this.deliveredThrough) this.deliveredThrough = result.seq;
      if (result) result.settle(result.entry);
      else this.waits.endEarliest();
      this.settledCount++;
      this.schedule();
    } else if (until !== undefined || listening) {
      this.waits.setTimer(until ?? Infinity);
      // A host that is stopping parks a task as soon as it suspends, so `delayUnload` must prevent that too.
      if (this.working > 0 || this.suspended || (this.unloadDelays > 0 && this.host.stopping)) return;
      const doingIo = this.watcher?.startedIo;
      if (this.watcher && !doingIo && !this.cancelParkingDelay) return this.delayParking(now);
      this.suspended = true;
      // Code that does its own I/O stays in memory without a slot, as it does for a remote agent.
      this.host.suspend(until ?? Infinity, doingIo ? 'remote' : listening);
    }
  };

  /** Adds a wait that is short enough for the host to keep the execution in memory. */
  private delayParking(now: number): void {
    this.cancelParkingDelay = this.wait(now + PARKING_DELAY_MS, () => {
      if (!this.watcher?.startedIo) this.stopWatching();
    });
  }

  /** Ends a suspension. Returns a promise for as long as the host has not yet let the execution work again. */
  private wake(): Promise<void> | undefined {
    if (this.suspended) {
      this.suspended = false;
      this.waking = this.host.wake().then(() => {
        this.waking = undefined;
        this.schedule();
      });
    }
    return this.waking;
  }
}
