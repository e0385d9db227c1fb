import type { KeyState, LimitChanges, LimitSize, Permit } from '../../store/limits.js';

/**
 * The guarded service sees a use some time between the permit's grant and its release. So the use counts against the
 * rate from the release, or from this long after the grant if that is sooner.
 */
const START_LAG = { mostMs: 1000, shareOfPeriod: 0.1 };
/** Past this many, the times of uses are rounded up, so that a key's row stays small whatever its rate. */
const EXACT_USES = 200;
const CLOSING_POLL_MS = 100;

/** One key of a limit during a pass: who has its permits, and how much room is left. */
export class Usage {
  readonly permits = new Map<string, Permit>();
  cursor: string;
  /** A permit that was held only briefly has come back, so the next waiters will not wait long. */
  moving = false;
  private readonly uses: KeyState['uses'];
  /** How many uses and permits count against the rate now. */
  private rateUsed = 0;

  constructor(
    readonly key: string,
    readonly size: LimitSize,
    private readonly stored: { state: string | null; dueAt: number | null },
    public hasWaiters: boolean,
    private readonly now: number,
  ) {
    const state = stored.state === null ? undefined : (JSON.parse(stored.state) as KeyState);
    this.cursor = state?.cursor ?? '';
    // A time in the future came from a clock that has since been set back.
    this.uses = (state?.uses ?? []).filter(([time]) => time + this.period > now);
    for (const use of this.uses) {
      use[0] = Math.min(use[0], now + this.period / EXACT_USES + START_LAG.mostMs);
      this.rateUsed += use[1];
    }
    for (const permit of state?.permits ?? []) this.add(permit);
  }

  get room(): number {
    return Math.min((this.size.concurrency ?? Infinity) - this.permits.size, this.rateRoom);
  }

  private get rateRoom(): number {
    return (this.size.rate?.count ?? Infinity) - this.rateUsed;
  }

  add(permit: Permit): void {
    this.permits.set(identityOf(permit), permit);
    if (this.countsUntil(permit) > this.now) this.rateUsed++;
  }

  /** Takes a permit out. One that was held and used goes on counting against the rate. */
  remove(copy: Permit, used: boolean): void {
    const permit = this.permits.get(identityOf(copy));
    if (!permit) return;
    this.permits.delete(identityOf(copy));
    const until = this.countsUntil(permit);
    if (until <= this.now) return;
    if (permit.holder && used) this.addUse(Math.min(until - this.period, this.now));
    else this.rateUsed--;
  }

  /** The key's row, if it has changed. */
  toChange(): LimitChanges['keys'][number] | undefined {
    const { key, uses, cursor, stored } = this;
    const permits = [...this.permits.values()];
    const state =
      permits.length + uses.length > 0 ? JSON.stringify({ permits, uses, cursor } satisfies KeyState) : null;
    const dueAt = this.dueAt(permits);
    if (state === stored.state && dueAt === stored.dueAt) return undefined;
    const offered = permits.filter(({ reserved }) => reserved?.as === 'offered').length;
    return { key, state, permits: permits.length, offered, dueAt };
  }

  private get period(): number {
    return this.size.rate?.per ?? -Infinity;
  }

  /** Until when a permit counts against the rate, in place of a use. */
  private countsUntil({ counted, holder, since }: Permit): number {
    if (counted || !this.size.rate) return -Infinity;
    const lag = Math.floor(Math.min(START_LAG.mostMs, this.period * START_LAG.shareOfPeriod));
    return holder ? since + lag + this.period : Infinity;
  }

  private addUse(exact: number): void {
    const step = this.uses.length < EXACT_USES ? 1 : Math.ceil(this.period / EXACT_USES);
    const time = Math.ceil(exact / step) * step;
    const index = this.uses.findLastIndex(([other]) => other <= time);
    const before = this.uses[index];
    if (before?.[0] === time) before[1]++;
    else this.uses.splice(index + 1, 0, [time, 1]);
  }

  /** When a reservation ends, the rate has room for a waiter, or the row can be deleted. */
  private dueAt(permits: Permit[]): number | null {
    const waitingForRate = this.hasWaiters && this.rateRoom <= 0;
    let due = (this.uses.at(waitingForRate ? 0 : -1)?.[0] ?? Infinity) + (this.size.rate?.per ?? 0);
    for (const permit of permits) {
      const { reserved } = permit;
      if (reserved) due = Math.min(due, reserved.as === 'closing' ? this.now + CLOSING_POLL_MS : reserved.until);
      else if (waitingForRate && this.countsUntil(permit) > this.now) due = Math.min(due, this.countsUntil(permit));
    }
    return due === Infinity ? null : due;
  }
}

/** An execution that has lost its claim may still hold a permit for the operation that the next one asks for. */
function identityOf({ id, holder }: Permit): string {
  return holder ? `${holder.node} ${holder.token}` : id;
}
