import { newId } from '../protocol/ids.js';
import type { Store } from '../store/contract.js';
import type { Logger } from './logger.js';

/** Dead neighbours are looked for on each beat, so beats stay frequent however long a claim lives. */
const LONGEST_BEAT = 2000;

/** This process as a node of the store: it keeps its own claims alive, and frees those of the dead. */
export class Membership {
  node = newId();
  private timer: NodeJS.Timeout | undefined;
  private beating: Promise<void> | undefined;
  /** What kept this node from the store kept its neighbours from it too, so they get a life's time to show up again. */
  private reapFrom = 0;
  private lastBeat = Date.now();

  constructor(
    private readonly store: Store,
    private readonly life: number,
    private readonly logger: Logger,
  ) {}

  private get interval(): number {
    return Math.min(this.life / 3, LONGEST_BEAT);
  }

  /** `onBeat` is told whether claims have changed hands. */
  async join(onBeat: (claimsLost: boolean) => void): Promise<void> {
    await this.store.join(this.node, this.life);
    this.lastBeat = Date.now();
    await this.reap();
    const beat = (): void => {
      this.beating ??= this.beat()
        .then(onBeat, (error: unknown) => {
          this.reapFrom = Date.now() + this.life;
          this.logger.error({ err: error }, 'The heartbeat did not reach the store.');
        })
        .finally(() => (this.beating = undefined));
    };
    this.timer = setInterval(beat, this.interval).unref();
  }

  async leave(): Promise<void> {
    clearInterval(this.timer);
    await this.beating;
    await this.store.leave(this.node);
  }

  private async beat(): Promise<boolean> {
    const alive = await this.store.heartbeat(this.node, this.life);
    // An outage need not fail a beat: a pooler holds statements until the database is back.
    if (Date.now() - this.lastBeat > this.life - this.interval) this.reapFrom = Date.now() + this.life;
    this.lastBeat = Date.now();
    if (!alive) {
      this.logger.warn({}, 'This process was taken for dead, and its tasks were released. It joins again.');
      const [before, node] = [this.node, newId()];
      await this.store.join(node, this.life);
      this.node = node;
      await this.store.leave(before);
    }
    return (Date.now() >= this.reapFrom && (await this.reap()) > 0) || !alive;
  }

  private async reap(): Promise<number> {
    const tasks = await this.store.reap(this.node);
    if (tasks > 0) this.logger.info({ tasks }, 'Resuming the tasks of a process that has gone.');
    return tasks;
  }
}
