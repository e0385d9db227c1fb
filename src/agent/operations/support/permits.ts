import type { LimitKey } from '../../api/limit.js';
import type { Host, LimitRequest, PermitHandle } from '../../replay/host.js';
import type { Replayer } from '../../replay/replayer.js';

/** How long a task whose turn is near stays in memory for it. */
const NEAR_TURN_MS = 5000;
/** How long a permit of a rate is held for an execution that waits for a concurrency slot. */
const SLOT_WAIT_MS = 10;

interface Need extends Pick<LimitRequest, 'op' | 'limits' | 'continuing'> {
  /** A time at which to stop waiting, and to start with no permit. It is for a call that can then only time out. */
  until?: number | undefined;
}

/** The permits that one execution waits for, and those that it has been granted and has not yet begun to use. */
export class Permits {
  /** The keys of the operations whose present wait the log shows. */
  readonly logged = new Set<string>();
  private readonly unused = new Set<PermitHandle>();
  private cancelStay: (() => void) | undefined;

  constructor(
    private readonly host: Host,
    private readonly replayer: Replayer,
  ) {}

  /** Runs `job` as the execution's work once it has all of its limits. The job must see that the permit ends. */
  run(need: Need, job: (permit: PermitHandle) => Promise<void>): void {
    const { op, limits, continuing, until = Infinity } = need;
    const { host, replayer } = this;
    let stopWaiting: () => void;
    const start = (): void => {
      // A rate counts from the grant, so jobs that wait for a slot would start in a burst. A reservation counts until it is taken up.
      let handedBack = false;
      const handBack = (): void => {
        handedBack = true;
        permit.end('unused');
      };
      const usesRate = !continuing && limits.some(({ size }) => size.rate);
      const cancel = usesRate ? host.clock.at(host.clock.now() + SLOT_WAIT_MS, handBack) : undefined;
      replayer.work(async () => {
        cancel?.();
        if (!this.unused.delete(permit)) return;
        if (handedBack) this.run(need, job);
        else await job(permit);
        this.stayForOthers();
      });
      stopWaiting();
    };
    const giveUp = (): void => {
      permit.end('free');
      start();
    };
    const listener: LimitRequest['listener'] = (news) => {
      if (news === 'granted') return start();
      const previous = stopWaiting;
      this.logWait(op, limits);
      stopWaiting = this.wait(news === 'soon', until, giveUp);
      previous();
    };
    // Until the store has answered, the request counts as work, so that the task is not parked with no row to wake it.
    const answered = new Promise<void>((resolve) => (stopWaiting = resolve));
    replayer.work(() => answered);
    const permit = host.requestPermit({ op, limits, continuing, listener });
    this.unused.add(permit);
  }

  stop(taskEnded: boolean): void {
    for (const permit of this.unused) permit.end(taskEnded ? 'free' : 'offered');
    this.unused.clear();
  }

  /** A task that is being served stays in memory for its other waiters. Replaying it every few permits would be quadratic. */
  private stayForOthers(): void {
    this.cancelStay?.();
    this.cancelStay = this.unused.size > 0 ? this.stay() : undefined;
  }

  /** A wait as short as this one keeps the task in memory. Returns the function that ends it. */
  private stay(): () => void {
    return this.replayer.wait(this.host.clock.now() + NEAR_TURN_MS, () => undefined);
  }

  private logWait(op: string, limits: LimitKey[]): void {
    if (this.logged.has(op)) return;
    this.logged.add(op);
    this.replayer.work(() => this.host.append([{ type: 'limited', op, keys: limits.map(({ key }) => key) }]));
  }

  /** Returns the function that ends the wait. */
  private wait(inMemory: boolean, until: number, onTimeUp: () => void): () => void {
    const cancel = this.replayer.wait(until, onTimeUp);
    if (!inMemory) return cancel;
    const cancelStay = this.stay();
    return () => {
      cancel();
      cancelStay();
    };
  }
}
