/** Keeps a migration from running under the nodes of an older Baton, which would misread what newer nodes write. */
import { retry } from '../util/retry.js';
import { SetupError } from '../util/setup-error.js';
import type { OpenOptions } from './formats.js';

/** This outlasts a lease of the default duration, so a start right after a `kill -9` needs no second try. */
const MAX_WAIT_MS = 20_000;
const POLL_MS = 200;

/** The lease of a node that is not known to be dead. Times are in milliseconds, on the clock of the leases. */
export interface LiveLease {
  id: string;
  expiresAt: number;
  remaining: number;
  /** Whether the node holds its process lock, which proves that it is alive. */
  locked?: boolean;
}

/** A driver throws this in place of migrating. */
export class OlderNodes extends Error {
  constructor(readonly leases: LiveLease[]) {
    super('Nodes of an older Baton may be alive.');
  }
}

/**
 * Calls `migrate` until it finds no older node. A node that renews its lease or holds its lock is alive, so the store is
 * refused at once. Any other may have been killed, so its lease is waited out, if that is quick.
 */
export function withoutOlderNodes<T>(migrate: () => T | Promise<T>, { onProgress }: OpenOptions): Promise<T> {
  let first: Map<string, number> | undefined;
  return retry(migrate, {
    waitAfter(error) {
      if (!(error instanceof OlderNodes)) return undefined;
      const { leases } = error;
      if (leases.some(({ id, expiresAt, locked }) => locked || (first && first.get(id) !== expiresAt))) {
        throw new SetupError(`${IN_USE}. ${ADVICE}`);
      }
      const remaining = Math.max(...leases.map((lease) => lease.remaining));
      const time = `${Math.ceil(remaining / 1000)} s`;
      if (remaining > MAX_WAIT_MS) {
        throw new SetupError(`${IN_USE}, or did until it was killed: its lease runs out in ${time}. ${ADVICE}`);
      }
      if (!first) onProgress?.(`Waiting up to ${time} for the lease of an older Baton to run out.`);
      first ??= new Map(leases.map(({ id, expiresAt }) => [id, expiresAt]));
      return POLL_MS;
    },
  });
}

const IN_USE = 'The store must be migrated to a new format, but an older Baton has it in use';
const ADVICE = 'Stop every older "baton serve" and "baton run" on it, and try again. The store is as it was.';
