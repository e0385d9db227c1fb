/**
 * An open stream keeps about 50 KB in memory, so a process listens to only so many relays whose agents are silent. The
 * others are parked, and take turns to poll.
 */
import { AsyncResource } from 'node:async_hooks';
import { steadyNow, systemClock, type Clock } from '../../util/clock.js';
import { POLL } from './silence.js';

const MAX_LISTENING = 500;
/** A relay counts as silent after this long. */
const SILENT_AFTER_MS = 1000;
/** The time between the polls of the parked relays, so that together they take a bounded share of the CPU. */
const POLL_SPACING_MS = 5;

type Park = (wait: number) => void;

export class SilentRelays {
  /** The one that fell silent first comes first. */
  private readonly listening = new Set<Park>();
  private lastPollAt = -Infinity;

  constructor(
    private readonly clock: Clock,
    private readonly maxListening = MAX_LISTENING,
  ) {}

  /**
   * Watches a relay that has been silent for some milliseconds, until the function that it returns is called. If the relay
   * must stop listening, `park` is called, perhaps at once, with the wait until its turn to poll.
   */
  watch(silentFor: number, park: Park): () => void {
    const { clock, listening } = this;
    let own = park;
    // Another task's timer may park this one, which must not inherit that task's async context.
    const add = (): void => void listening.add((own = AsyncResource.bind(park)));
    let cancelTimer: (() => void) | undefined;
    if (silentFor < SILENT_AFTER_MS) {
      cancelTimer = clock.at(clock.now() + SILENT_AFTER_MS - silentFor, () => {
        add();
        this.makeRoom();
      });
    } else if (listening.size < this.maxListening) add();
    else park(this.nextPoll());
    return () => {
      cancelTimer?.();
      listening.delete(own);
    };
  }

  private makeRoom(): void {
    const [longestSilent] = this.listening;
    if (!longestSilent || this.listening.size <= this.maxListening) return;
    this.listening.delete(longestSilent);
    longestSilent(this.nextPoll());
  }

  private nextPoll(): number {
    const now = steadyNow(this.clock);
    this.lastPollAt = Math.max(this.lastPollAt + POLL_SPACING_MS, now + POLL.minMs);
    return this.lastPollAt - now;
  }
}

/** All the nodes of a process share its memory. */
export const silentRelays = new SilentRelays(systemClock);
