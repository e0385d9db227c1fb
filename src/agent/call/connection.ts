import { TimeLimit } from '../../client/time-limit.js';
import type { Clock } from '../../util/clock.js';
import type { Replayer } from '../replay/replayer.js';
import { silentRelays } from './silent-relays.js';

/** For this long a send counts as work, and so keeps its task's concurrency slot. */
const SEND_AS_WORK_MS = 1000;
/** How long an abandoned request stays open, so that its acknowledgement can say which task to cancel. */
const LATE_ACK_MS = 5 * 60_000;

type TimerName = 'ack' | 'idle' | 'deadline' | 'silence' | 'relay';

/** One connection to a callee, with its timers. It keeps the calling task in memory, but gives up the task's slot. */
export class CallConnection {
  state: 'open' | 'closed' | 'abandoned' = 'open';
  readonly signal: AbortSignal;
  private readonly limit: TimeLimit;
  /** Holds the function that cancels each timer. */
  private readonly timers = new Map<TimerName, () => void>();
  private readonly stopListening: () => void;
  private endSendWork: (() => void) | undefined;
  private endWork: (() => void) | undefined;
  private allowStop: (() => void) | undefined;

  constructor(
    private readonly replayer: Replayer,
    private readonly clock: Clock,
    closing: AbortSignal,
    remote: boolean,
  ) {
    this.limit = new TimeLimit(closing);
    this.signal = this.limit.signal;
    this.stopListening = replayer.listen(remote);
  }

  isOpen(): boolean {
    return this.state === 'open';
  }

  /** Sets a timer, in place of any other of that name. */
  setTimer(name: TimerName, wait: number, callback: () => void): void {
    this.timers.get(name)?.();
    if (wait !== Infinity) this.timers.set(name, this.clock.at(this.clock.now() + wait, callback));
  }

  /** Calls `park` if the process has too many silent relays to go on listening to this one. */
  watchSilence(silentFor: number, park: (wait: number) => void): void {
    this.timers.get('relay')?.();
    this.timers.set('relay', silentRelays.watch(silentFor, park));
  }

  /** Calls `onTimeout` unless the callee acknowledges in time. */
  awaitAck(timeout: number, onTimeout: () => void): void {
    this.setTimer('ack', timeout, onTimeout);
    const sent = new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, SEND_AS_WORK_MS);
      this.endSendWork = () => {
        clearTimeout(timer);
        resolve();
      };
    });
    this.replayer.work(() => sent);
  }

  /** Makes a shutdown wait for the acknowledgement. Without one, the next process would send the message again. */
  delayStopUntilAck(): void {
    this.allowStop = this.replayer.delayUnload();
  }

  /** Treats a call that would be lost with its connection like a step: it keeps its slot, and a shutdown waits for it. */
  workUntilClosed(): void {
    const closed = new Promise<void>((resolve) => (this.endWork = resolve));
    this.replayer.work(() => closed);
  }

  acknowledged(): void {
    this.timers.get('ack')?.();
    this.timers.get('idle')?.();
    this.endSend();
  }

  /**
   * Stops the timers. `done` lets the request end by itself, so that its socket can be reused. `abort` ends it now.
   * `abandon` leaves it open for a late acknowledgement.
   */
  close(how: 'done' | 'abort' | 'abandon'): void {
    if (this.state !== 'open') return;
    this.state = how === 'abandon' ? 'abandoned' : 'closed';
    for (const cancel of this.timers.values()) cancel();
    this.endSend();
    this.endWork?.();
    this.stopListening();
    if (how === 'abandon') this.limit.after(LATE_ACK_MS, 'TIMEOUT', 'No acknowledgement came');
    else if (how === 'abort') this.limit.abort();
  }

  /** Detaches from the process's signal. Call it when the last request is over, which may be long after `close`. */
  release(): void {
    this.limit.release();
  }

  private endSend(): void {
    this.endSendWork?.();
    this.allowStop?.();
    this.allowStop = undefined;
  }
}
