import { isOverload, type CallFailed } from '../../../client/failure.js';
import type { Callee } from '../callee.js';
import type { Place, Throttle } from './throttle.js';
import type { Throttles } from './throttles.js';

/** One exchange's dealings with its callee's throttle, over all its attempts. */
export class ThrottledCall {
  private throttle: Throttle | undefined;
  private place: Place | undefined;

  constructor(
    private readonly throttles: Throttles,
    private readonly callee: Callee,
  ) {}

  /** Asks to send the message. Returns a promise only if the call is held back: see `Place.turn`. */
  enter(id: string): Place['turn'] {
    this.leave();
    this.throttle = this.throttles.of(this.callee);
    this.place = this.throttle?.enter(id);
    return this.place?.turn;
  }

  /** Counts a call that was accepted earlier as open, unless it is counted already. */
  resume(id: string): void {
    if (this.place?.state === 'open') return;
    this.throttle = this.throttles.of(this.callee);
    this.place = this.throttle?.resume(id);
  }

  accepted(): void {
    if (this.place) this.throttle?.accepted(this.place);
  }

  /** Ends an attempt. A call that has been accepted keeps its place, since the agent goes on with it. */
  failed(error: unknown): void {
    if (!this.place || this.place.state === 'open') return;
    if (isOverload(error)) this.throttle?.refused(this.place, error);
    else this.leave();
  }

  leave(detach = false): void {
    if (this.place) this.throttle?.leave(this.place, detach);
  }

  /** Whether this failure is the refusal of an agent that has accepted some call between these times. */
  isOnlyBusy(error: CallFailed, since: number, now: number): boolean {
    const acceptedAt = this.throttle?.acceptedAt ?? -Infinity;
    return isOverload(error) && acceptedAt > since && acceptedAt <= now;
  }
}
