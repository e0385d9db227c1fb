/**
 * How fast one agent may be called, learnt from what it accepts and refuses, much as TCP does it.
 *
 * The window is how many calls may be open. A refusal closes it to those that are still open, which finds a limit on
 * concurrency. A refusal with none open shows a limit on rate, and widens the gap between calls. Acceptances undo both,
 * and so does time, since an agent may work for hours on what it has accepted.
 */

/** The window is probed once this many calls in a row have been accepted. It then grows by half with each round of calls. */
const PROBE_AFTER = 20;
/** How long calls are held with no refusal before more are let go. It doubles each time that those are refused. */
const PROBE_MS = { least: 1000, most: 30_000 };
/** The pause after a refusal with no call open. It doubles too. `Retry-After` may lengthen it to `asked`. */
const PAUSE_MS = { least: 10, most: 500, asked: 5000 };
const GAP = { leastMs: 4, mostMs: 2000, growth: 1.5, shrinkPerAcceptance: 0.01, mostSpreadMs: 50 };
/** An agent that accepts nothing for this long is taken to be down. One that has calls open may only be full. */
const DOWN_AFTER_MS = { idle: 2000, busy: 300_000 };

export class Pace {
  window = Infinity;
  /** The least time between two calls, in milliseconds. */
  gap = 0;
  /** The window at which the agent last began to refuse, to which it quickly returns. */
  private threshold = Infinity;
  private acceptedInARow = 0;
  private probeStep = 1;
  private probeMs = PROBE_MS.least;
  /** The refusals since the last acceptance: when they began, how many calls had been sent, and how many found none open. */
  private streak: { since: number; sent: number; idle: number } | undefined;
  private retryAfter = 0;
  private refusedAt = 0;

  get probeInterval(): number {
    const wait = this.probeStep > 1 ? PROBE_MS.least : Math.max(this.probeMs, this.retryAfter);
    return Math.min(Math.max(wait, 4 * this.gap), PROBE_MS.most);
  }

  /** `wanted` says that calls are held. Without that, nothing shows that a wider window would be accepted. */
  accepted(wanted: boolean): void {
    this.streak = undefined;
    this.acceptedInARow++;
    this.shrinkGap(Math.min(this.acceptedInARow * GAP.shrinkPerAcceptance, 0.5));
    if (this.window < this.threshold) this.window++;
    else if (wanted && this.acceptedInARow >= PROBE_AFTER) this.window += 0.5;
  }

  /**
   * Takes in the refusal of the `number`th call of the `sent` so far, which leaves `open` others. Returns how many
   * milliseconds to send nothing.
   */
  refused(call: { number: number; sent: number; open: number }, retryAfter: number, now: number): number {
    const streak = (this.streak ??= { since: now, sent: call.sent, idle: 0 });
    this.window = Math.max(Math.min(this.window, call.open), 1);
    // Later calls are refused because a quota has run out, which says nothing of how many may be open.
    if (call.number <= streak.sent) this.threshold = this.window;
    if (this.probeStep > 1) this.probeMs = Math.min(this.probeMs * 2, PROBE_MS.most);
    if (this.acceptedInARow >= PROBE_AFTER) this.spread((now - this.refusedAt) / this.acceptedInARow);
    this.refusedAt = now;
    this.acceptedInARow = 0;
    this.probeStep = 1;
    this.retryAfter = retryAfter;
    // A call that ends makes room at once, so `Retry-After` then holds only the call that was refused.
    if (call.open > 0) return 0;
    if (streak.idle === 0) {
      this.gap = Math.min(Math.max(this.gap * GAP.growth, GAP.leastMs), GAP.mostMs);
      this.threshold /= 2;
    }
    const pause = Math.min(PAUSE_MS.least * 2 ** streak.idle++, PAUSE_MS.most);
    return Math.max(pause, Math.min(retryAfter, PAUSE_MS.asked));
  }

  /** Call it when calls have been held for `probeInterval` with no refusal. */
  probe(): void {
    if (this.probeStep > 1) this.probeMs = PROBE_MS.least;
    this.window += this.probeStep;
    this.probeStep *= 2;
    this.shrinkGap(0.5);
  }

  /** Whether, after a refusal, it is no use holding calls for the agent. */
  isDown(open: number, now: number): boolean {
    const refusingFor = now - (this.streak?.since ?? now);
    if (open > 0) return refusingFor >= DOWN_AFTER_MS.busy;
    return this.retryAfter > PAUSE_MS.asked || (refusingFor >= DOWN_AFTER_MS.idle && (this.streak?.idle ?? 0) > 1);
  }

  /** Calls that began together end together, and a limit on rate would refuse each such burst, whatever the average. */
  private spread(meanInterval: number): void {
    this.gap = Math.max(this.gap, Math.min(meanInterval / 2, GAP.mostSpreadMs));
  }

  private shrinkGap(share: number): void {
    this.gap *= 1 - share;
    if (this.gap < 1) this.gap = 0;
  }
}
