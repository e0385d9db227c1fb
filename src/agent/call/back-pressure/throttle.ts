/**
 * Back-pressure: a node's new calls to one agent queue here while it refuses them. `pace.ts` decides how many may go.
 *
 *   held ──its turn──▶ sent ──accepted──▶ open ──its task is parked──▶ detached ──resumed──▶ open
 *
 * Nothing here is durable. A task that leaves memory gives up its place in the queue, and asks again when it is replayed.
 */
import type { CallFailed } from '../../../client/failure.js';
import { steadyNow, type Clock } from '../../../util/clock.js';
import { Pace } from './pace.js';

/**
 * A burst would be sent whole before its first refusal came back. So only this many calls go unanswered at first, and the
 * number doubles for as long as calls are held and none is refused.
 */
const BURST = { calls: 100, doublesAfterMs: 250 };
/** An agent that has refused nothing for this long, beyond its `Retry-After`, is called at full speed again. */
const FORGET_AFTER_MS = 60_000;
/** A parked call is polled at least every two minutes. One that does not come back has moved to another node. */
const DETACHED = { lastsMs: 180_000, most: 1000 };

/** One call's place at a throttle. */
export interface Place {
  readonly id: string;
  state: 'held' | 'sent' | 'open' | 'left';
  /** How many calls had been sent, with this one. */
  number: number;
  /** Only a call that was held has it. It resolves when it no longer is: with a refusal, if the agent is down. */
  turn?: Promise<CallFailed | undefined>;
}

export class Throttle {
  /** When the agent last accepted a call, by the clock that the log uses. */
  acceptedAt = -Infinity;
  /** There is none while the agent does not refuse. */
  private pace: Pace | undefined;
  private readonly held = new Map<Place, (refusal?: CallFailed) => void>();
  /** When each detached call stops counting as open, earliest first. */
  private readonly detached = new Map<string, number>();
  private attached = 0;
  private unanswered = 0;
  private sent = 0;
  private burst = BURST.calls;
  private pausedUntil = 0;
  private forgetAt = 0;
  /** These run only while calls are held, and in real time: a remote agent takes that even under a test's clock. */
  private pauseTimer: NodeJS.Timeout | undefined;
  private probeTimer: NodeJS.Timeout | undefined;

  constructor(private readonly clock: Clock) {}

  get inUse(): boolean {
    return this.attached + this.held.size > 0;
  }

  /** Gives a new call a place. It may be sent at once, unless the place has a `turn`. */
  enter(id: string): Place {
    if (this.pace && this.now >= this.forgetAt) this.pace = undefined;
    const place: Place = { id, state: 'held', number: 0 };
    if (this.held.size === 0 && this.hasRoom() && !this.isPaused()) {
      this.send(place);
    } else {
      place.turn = new Promise((resolve) => this.held.set(place, resolve));
      this.advance();
    }
    return place;
  }

  /** Gives a place to a call that the agent accepted earlier. */
  resume(id: string): Place {
    this.detached.delete(id);
    this.attached++;
    return { id, state: 'open', number: 0 };
  }

  accepted(place: Place): void {
    if (place.state !== 'sent') return;
    place.state = 'open';
    this.unanswered--;
    this.acceptedAt = this.clock.now();
    this.pace?.accepted(this.held.size > 0);
    this.advance();
  }

  refused(place: Place, refusal: CallFailed): void {
    if (place.state !== 'sent') return;
    this.remove(place);
    const { now, open, sent } = this;
    const { retryAfter = 0 } = refusal;
    const pace = (this.pace ??= new Pace());
    const pause = pace.refused({ number: place.number, sent, open }, retryAfter, now);
    this.pausedUntil = Math.max(this.pausedUntil, now + pause);
    this.forgetAt = now + retryAfter + FORGET_AFTER_MS;
    this.burst = BURST.calls;
    this.stopTimers();
    // The held calls share the refusal. If each had to be sent to spend its attempts, a long queue would never fail over.
    if (pace.isDown(open, now)) for (const each of this.held.keys()) this.remove(each, refusal);
    this.advance();
  }

  /** Gives up a place. `detach` says that the agent goes on with the call, if it has accepted it. */
  leave(place: Place, detach = false): void {
    if (detach && place.state === 'open' && this.detached.size < DETACHED.most)
      this.detached.set(place.id, this.now + DETACHED.lastsMs);
    const wasHeld = place.state === 'held';
    this.remove(place);
    if (!wasHeld || this.held.size === 0) this.advance();
  }

  private get now(): number {
    return steadyNow(this.clock);
  }

  private get open(): number {
    for (const [id, until] of this.detached) {
      if (until > this.now) break;
      this.detached.delete(id);
    }
    return this.attached + this.detached.size;
  }

  private hasRoom(): boolean {
    return this.pace ? this.open < this.pace.window : this.unanswered < this.burst;
  }

  private isPaused(): boolean {
    return this.pace !== undefined && this.now < this.pausedUntil;
  }

  private send(place: Place): void {
    place.state = 'sent';
    place.number = ++this.sent;
    this.attached++;
    this.unanswered++;
    if (this.pace?.gap) this.pausedUntil = this.now + this.pace.gap;
  }

  private remove(place: Place, refusal?: CallFailed): void {
    if (place.state === 'sent') this.unanswered--;
    if (place.state === 'sent' || place.state === 'open') this.attached--;
    place.state = 'left';
    this.held.get(place)?.(refusal);
    this.held.delete(place);
  }

  /** Lets go the calls whose turn has come, and sets the timers for the rest. */
  private advance(): void {
    for (const [place, letGo] of this.held) {
      if (!this.hasRoom() || this.isPaused()) break;
      this.held.delete(place);
      this.send(place);
      letGo();
    }
    if (this.held.size === 0) return this.stopTimers();
    this.probeTimer ??= setTimeout(() => this.probe(), this.pace?.probeInterval ?? BURST.doublesAfterMs);
    if (!this.isPaused()) return;
    const until = this.pausedUntil;
    this.pauseTimer ??= setTimeout(() => {
      this.pauseTimer = undefined;
      if (this.pausedUntil === until) this.pausedUntil = 0;
      this.advance();
    }, until - this.now);
  }

  private probe(): void {
    this.probeTimer = undefined;
    if (this.pace) this.pace.probe();
    else this.burst *= 2;
    this.advance();
  }

  private stopTimers(): void {
    clearTimeout(this.pauseTimer);
    clearTimeout(this.probeTimer);
    this.pauseTimer = this.probeTimer = undefined;
  }
}
