import QuickLRU from 'quick-lru';
import { calleeOf, endpointOf, type RemoteCallee } from '../agent/call/callee.js';
import type { Replicas } from '../agent/call/forwarding.js';
import { findCardOf } from '../agent/call/find-card.js';
import type { Host } from '../agent/replay/host.js';
import type { CallFailed } from '../client/failure.js';
import type { ProxyOptions } from './options.js';

const PROBE = { everyMs: 250, timeoutMs: 5000 };

interface Replica {
  address: string;
  callee: RemoteCallee;
  /** How many of this node's tasks are under way there. */
  busy: number;
  healthy: boolean;
  probe?: Promise<void> | undefined;
  probedAt: number;
}

/**
 * What one node knows of an agent's replicas. A replica is unhealthy from when it cannot be reached until it serves its
 * card again. It is probed only while there is work to place.
 */
export class ReplicaSet implements Replicas {
  private readonly replicas: Replica[];
  /** The latest choices, for the tasks of a context that start before the log has an acknowledgement of any. */
  private readonly byContext = new QuickLRU<string, string>({ maxSize: 10_000, maxAge: 5000 });
  private turn = 0;

  constructor(private readonly options: ProxyOptions) {
    this.replicas = options.replicas.map((url) => {
      const callee = replicaCallee(url, options);
      return { address: endpointOf(callee), callee, busy: 0, healthy: true, probedAt: -Infinity };
    });
  }

  async choose(contextId: string, host: Host): Promise<string | undefined> {
    const { replicas } = this;
    const [earlier] = replicas.length > 1 ? await host.acknowledgements() : [];
    const last = this.find(earlier?.replica);
    const probes = replicas.flatMap((replica) => this.probe(replica, host) ?? []);
    if (!replicas.some(({ healthy }) => healthy)) await Promise.all(probes);
    else if (last && !last.healthy) await last.probe;

    const chosen = [this.find(this.byContext.get(contextId)), last].find((each) => each?.healthy) ?? this.leastBusy();
    if (chosen && replicas.length > 1) this.byContext.set(contextId, chosen.address);
    return chosen?.address;
  }

  /** A replica that is no longer listed may still be finishing its tasks. */
  callee(address: string): RemoteCallee {
    return this.find(address)?.callee ?? replicaCallee(address, this.options);
  }

  occupy(address: string): () => void {
    const replica = this.find(address) ?? { busy: 0 };
    replica.busy++;
    return () => replica.busy--;
  }

  failed(address: string, error: CallFailed, { logger }: Host): void {
    const replica = this.find(address);
    if (!replica?.healthy) return;
    replica.healthy = false;
    logger.warn(
      { replica: address, error: error.message },
      'The agent is down. It gets no new tasks until it is back.',
    );
  }

  hasOther(address: string): boolean {
    return this.replicas.some((replica) => replica.address !== address && replica.healthy);
  }

  private find(address: string | undefined): Replica | undefined {
    return this.replicas.find((replica) => replica.address === address);
  }

  /** Equally busy replicas take turns. */
  private leastBusy(): Replica | undefined {
    const healthy = this.replicas.filter((replica) => replica.healthy);
    const least = Math.min(...healthy.map(({ busy }) => busy));
    const idlest = healthy.filter(({ busy }) => busy === least);
    return idlest[this.turn++ % idlest.length];
  }

  private probe(replica: Replica, { closing, logger }: Host): Promise<void> | undefined {
    if (replica.healthy || replica.probe || performance.now() - replica.probedAt < PROBE.everyMs) return replica.probe;
    replica.probe = findCardOf(replica.callee, { signal: closing, requestTimeout: PROBE.timeoutMs })
      .then(() => {
        replica.healthy = true;
        logger.info({ replica: replica.address }, 'The agent is back.');
      })
      .catch(() => undefined)
      .finally(() => {
        replica.probe = undefined;
        replica.probedAt = performance.now();
      });
    return replica.probe;
  }
}

/** A card names the address that the public should use, or one that only works on its own machine, so that is ignored. */
export function replicaCallee(url: string, { auth, headers, tls }: ProxyOptions): RemoteCallee {
  const callee = calleeOf(url, { auth, headers, tls }) as RemoteCallee;
  return new URL(callee.url).pathname.endsWith('.json') ? callee : { ...callee, ownOrigin: true };
}
