import type { Store } from '../../store/contract.js';
import {
  limitName,
  readLimits,
  type LimitChanges,
  type LimitSize,
  type NewWaiter,
  type Permit,
} from '../../store/limits.js';
import { Usage } from './usage.js';

/** A copy in memory of the keys that a pass works on. It is saved whole, or not at all. */
export class Ledger {
  readonly usages = new Map<string, Usage>();
  /** The column `agents` of each live node. */
  readonly nodes = new Map<string, string>();
  readonly added: NewWaiter[] = [];
  readonly removed = new Map<string, NewWaiter>();
  /** The names of the limits to which this node's code gives another size than the stored one. */
  readonly resized: string[] = [];
  /** The earliest time at which a key that was saved is due. */
  dueAt = Infinity;
  private readonly limits = new Map<string, { size: LimitSize; version: number }>();

  constructor(
    private readonly store: Store,
    private readonly sizes: ReadonlyMap<string, LimitSize>,
    readonly now: number,
  ) {}

  /** Reads the keys that have not been read yet. */
  async load(keys: Iterable<string>): Promise<void> {
    const wanted = [...new Set(keys)].filter((key) => !this.usages.has(key));
    if (wanted.length === 0) return;
    const snapshot = await readLimits(this.store.limits.dialect, wanted);
    const unknown = [...new Set(wanted.map(limitName))].filter((name) => !snapshot.limits.has(name));
    if (unknown.length > 0) {
      await Promise.all(unknown.map((name) => this.store.limits.create(name, this.sizes.get(name) ?? {})));
      return this.load(wanted);
    }
    for (const [name, { size: stored, version }] of snapshot.limits) {
      if (this.limits.has(name)) continue;
      const size = this.sizes.get(name) ?? stored;
      if (JSON.stringify(size) !== JSON.stringify(stored)) this.resized.push(name);
      this.limits.set(name, { size, version });
    }
    for (const [node, agents] of snapshot.nodes) this.nodes.set(node, agents);
    for (const [key, row] of snapshot.keys) {
      this.usages.set(key, new Usage(key, this.limits.get(limitName(key))?.size ?? {}, row, row.hasWaiters, this.now));
    }
  }

  /** The keys must have been loaded. */
  of({ keys }: { keys: string[] }): Usage[] {
    return keys.map((key) => this.usages.get(key) as Usage);
  }

  /** Every permit of the loaded keys, once. */
  permits(): Permit[] {
    const loaded = (permit: Permit): string | undefined => permit.keys.find((key) => this.usages.has(key));
    return [...this.usages.values()].flatMap(({ key, permits }) =>
      [...permits.values()].filter((each) => loaded(each) === key),
    );
  }

  /** Adds, removes or replaces a permit, under all of its keys. `used` is false if nothing started under `before`. */
  replace(before: Permit | undefined, after: Permit | undefined, used = true): void {
    for (const usage of this.of((before ?? after) as Permit)) {
      if (before) usage.remove(before, used);
      if (after) usage.add(after);
    }
  }

  /** Resolves to false if another node has changed one of the limits since it was read. */
  async save(): Promise<boolean> {
    const keys = [...this.usages.values()].flatMap((usage) => usage.toChange() ?? []);
    for (const { dueAt } of keys) this.dueAt = Math.min(this.dueAt, dueAt ?? Infinity);
    const { added, resized } = this;
    if (keys.length + added.length + this.removed.size + resized.length === 0) return true;
    const limits: LimitChanges['limits'] = Array.from(this.limits, ([name, { size, version }]) => ({
      name,
      version,
      size: JSON.stringify(size),
    }));
    return this.store.limits.save({ limits, keys, added, removed: [...this.removed.values()] });
  }
}
