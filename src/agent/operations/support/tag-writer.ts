import { LIMITS } from '../../../protocol/limits.js';
import type { TaggedEntry, Tags } from '../../../store/entries.js';
import type { ReplayGate } from '../../replay/gate.js';
import type { Host } from '../../replay/host.js';
import type { Replayer } from '../../replay/replayer.js';

/**
 * Logs the tags that the code has set and the task lacks. A replay sets a tag's earlier values again on its way, so
 * nothing is written until the code has caught up with the log.
 */
export class TagWriter {
  private wanted: Map<string, string> | undefined;
  private changed = false;

  constructor(
    private logged: Tags | null,
    private readonly host: Host,
    private readonly replayer: Replayer,
    private readonly gate: ReplayGate,
  ) {}

  set(tags: Map<string, string>): void {
    const wanted = new Map([...(this.wanted ?? []), ...tags]);
    if (wanted.size > LIMITS.tagsPerTask) throw new RangeError(`A task can have at most ${LIMITS.tagsPerTask} tags.`);
    this.wanted = wanted;
    this.changed = true;
    this.replayer.whenCaughtUp(() => this.write());
  }

  /** Appends what is still to be logged. Call it before the entry that ends or pauses the task, too. */
  write(): void {
    if (!this.changed || this.gate.blocked) return;
    this.changed = false;
    const tags = [...(this.wanted ?? [])].filter(([key, value]) => this.logged?.[key] !== value);
    if (tags.length === 0) return;
    const entry: TaggedEntry = { type: 'tagged', tags: Object.fromEntries(tags) };
    this.logged = { ...this.logged, ...entry.tags };
    this.replayer.work(() => this.host.append([entry]));
  }
}
