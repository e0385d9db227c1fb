import type { LimitKey } from '../../api/limit.js';
import type { Host, LimitRequest, PermitHandle } from '../../replay/host.js';
import type { Replayer } from '../../replay/replayer.js';

/** How long a task whose turn is near stays in memory for it. */
const NEAR_TURN_MS = 5000;

interface Need extends Pick<LimitRequest, 'op' | 'limits' | 'continuing'> {
  /** A time at which to stop waiting, and to start with no permit. It is for a call that can then only time out. */
  until?: number | undefined;
}

/** The permits that one execution waits for, and those that it has been granted and has not yet begun to use. */
export class Permits {
  /** The keys of the operations whose present wait the log shows. */
  readonly logged = new Set<string>();
  private readonly unused = new Set<PermitHandle>();

  constructor(
    private readonly host: Host,
    private readonly replayer: Replayer,
  ) {}

  /** Runs `job` as the execution's work once it has all of its limits. The job must see that the permit ends. */
  run({ op, limits, continuing, until = Infinity }: Need, job: (permit: PermitHandle) => Promise<void>): void {
    const { host, replayer } = this;
    let stopWaiting: () => void;
    const start = (): void => {
      replayer.work(() => (this.unused.delete(permit) ? job(permit) : Promise.resolve()));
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

  private logWait(op: string, limits: LimitKey[]): void {
    if (this.logged.has(op)) return;
    this.logged.add(op);
    this.replayer.work(() => this.host.append([{ type: 'limited', op, keys: limits.map(({ key }) => key) }]));
  }

  /** Returns the function that ends the wait. */
  private wait(inMemory: boolean, until: number, onTimeUp: () => void): () => void {
    const { replayer, host } = this;
    const cancel = replayer.wait(until, onTimeUp);
    if (!inMemory) return cancel;
    // A wait as short as this one keeps the task in memory.
    const cancelStay = replayer.wait(host.clock.now() + NEAR_TURN_MS, () => undefined);
    return () => {
      cancel();
      cancelStay();
    };
  }
}
