import { Caller } from './caller.js';
import type { Errand } from './checker/history.js';
import type { Cluster } from './cluster.js';
import { Dice } from './dice.js';
import { MIX, type Load } from './orders.js';

/** A fixed number of callers at a time. Each sends its next message when the last one's task has ended. */
export class Crowd {
  readonly errands: Errand[] = [];
  private readonly callers: Caller[] = [];
  private readonly seats: Promise<unknown>;
  private leaving = false;

  constructor(size: number, seed: number, cluster: Cluster) {
    const sit = async (seat: number) => {
      for (let turn = 0; !this.leaving; turn++) {
        const [label, load] = [`m${seat}-${turn}`, MIX[(seat + turn) % MIX.length] as Load];
        const caller = (this.callers[seat] = new Caller(load, label, new Dice(seed, label), cluster));
        this.errands.push(caller.errand);
        await caller.run();
      }
    };
    this.seats = Promise.all(Array.from({ length: size }, (_, seat) => sit(seat)));
  }

  /** Sends no new messages, and waits this long for those under way. */
  async leave(patience: number): Promise<void> {
    this.leaving = true;
    const limit = setTimeout(() => this.callers.forEach((caller) => caller.giveUp()), patience);
    await this.seats.finally(() => clearTimeout(limit));
  }
}
