/** Removes what the tables of limits have of tasks that have ended, and the keys that are named after them or a caller. */
import { setTimeout as delay } from 'node:timers/promises';
import type { Store } from '../../store/contract.js';
import { readLimits, type KeyState, type LimitChanges, type LimitSnapshot } from '../../store/limits.js';
import { splitKey } from '../../timeline/limits.js';
import { waitersOf } from '../queries/limits.js';

/** A step that was canceled has 2 s to stop. To take its permit sooner would let one step too many run. */
const HOLDER_WAIT_MS = 3000;
const RETRY_MS = 20;

interface Erased {
  tasks: Set<string>;
  /** Whether a key has the id of one of the tasks, or of the caller. */
  isNamed: (key: string) => boolean;
}

export async function removeFromLimits(store: Store, taskIds: string[], caller: string | undefined): Promise<void> {
  const { dialect, limits } = store;
  const tasks = new Set(taskIds);
  const isErasedId = (part: string): boolean => part === caller || tasks.has(part);
  const erased: Erased = { tasks, isNamed: (key) => splitKey(key).slice(1).some(isErasedId) };

  const removed = await waitersOf(dialect, taskIds);
  if (removed.length > 0) await limits.save({ limits: [], keys: [], added: [], removed });

  const stopWaitingAt = performance.now() + HOLDER_WAIT_MS;
  for (;;) {
    const keys = await keysToClear(store, erased);
    if (keys.length === 0) return;
    const snapshot = await readLimits(dialect, keys);
    const mustWait = isInUse(snapshot, erased) && performance.now() < stopWaitingAt;
    if (!mustWait && (await limits.save(changesTo(snapshot, erased)))) return;
    await delay(Math.random() * RETRY_MS);
  }
}

async function keysToClear({ dialect }: Store, { tasks, isNamed }: Erased): Promise<string[]> {
  const rows = await dialect.rows<{ key: string; state: string | null }>(
    `SELECT key, CASE WHEN permits > 0 THEN state END AS state FROM ${dialect.table('limit_keys')}`,
  );
  return rows
    .filter(({ key, state }) => isNamed(key) || parse(state).permits.some(({ task }) => tasks.has(task)))
    .map(({ key }) => key);
}

function isInUse({ keys, nodes }: LimitSnapshot, { tasks }: Erased): boolean {
  return [...keys.values()]
    .flatMap(({ state }) => parse(state).permits)
    .some(({ task, holder }) => tasks.has(task) && holder && nodes.has(holder.node));
}

function changesTo(snapshot: LimitSnapshot, { tasks, isNamed }: Erased): LimitChanges {
  const limits = Array.from(snapshot.limits, ([name, { size, version }]) => ({
    name,
    version,
    size: JSON.stringify(size),
  }));
  const keys = Array.from(snapshot.keys, ([key, row]) => {
    const state = parse(row.state);
    state.permits = state.permits.filter(({ task }) => !tasks.has(task));
    const { length: permits } = state.permits;
    const stays = permits > 0 || row.hasWaiters || (state.uses.length > 0 && !isNamed(key));
    const offered = state.permits.filter(({ reserved }) => reserved?.as === 'offered').length;
    // The key is due at once, so that a node gives the room to its waiters.
    return { key, state: stays ? JSON.stringify(state) : null, permits, offered, dueAt: 0 };
  });
  return { limits, keys, added: [], removed: [] };
}

function parse(state: string | null): KeyState {
  return state === null ? { permits: [], uses: [], cursor: '' } : (JSON.parse(state) as KeyState);
}
