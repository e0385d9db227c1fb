import type { Clock } from '../../../util/clock.js';
import type { Callee } from '../callee.js';
import { Throttle } from './throttle.js';

/** Past this many, the one that has been unused for longest is forgotten. */
const MAX_THROTTLES = 1000;

/** A node's throttles: one for each agent or MCP server and each credential, since a quota is often a credential's. */
export class Throttles {
  private readonly known = new Map<string, Throttle>();

  constructor(private readonly clock: Clock) {}

  /** An agent in this process has none, because its tasks queue. */
  of(callee: Callee): Throttle | undefined {
    if ('agent' in callee) return undefined;
    const key = JSON.stringify('url' in callee ? [callee.url, callee.auth] : callee.tool.server);
    const throttle = this.known.get(key) ?? new Throttle(this.clock);
    if (!this.known.delete(key)) this.makeRoom();
    this.known.set(key, throttle);
    return throttle;
  }

  private makeRoom(): void {
    // One that is in use goes to the back. Only a few are looked at, so that this stays quick when all are in use.
    let looks = 8;
    for (const [key, throttle] of this.known) {
      if (this.known.size < MAX_THROTTLES || looks-- === 0) return;
      this.known.delete(key);
      if (throttle.inUse) this.known.set(key, throttle);
    }
  }
}
