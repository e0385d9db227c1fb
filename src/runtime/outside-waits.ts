/** Finds what a task waits for that only someone outside it can give: a signal, or a decision on an approval. */
import { isTerminal } from '../protocol/states.js';
import type { Store, TaskRecord } from '../store/contract.js';
import type { Logged } from '../store/entries.js';
import type { ApprovalEntry, ReceivingEntry } from '../store/incoming-entries.js';

export type OutsideWait = Logged<ReceivingEntry | ApprovalEntry>;

/** Reads each entry of a log once, however often it is asked about the task. */
export class OutsideWaits {
  private readonly tasks = new Map<string, { seq: number; open: Map<string, OutsideWait> }>();

  constructor(private readonly store: Store) {}

  /** The task's open waits, oldest first. */
  async of({ id, seq, state }: TaskRecord): Promise<OutsideWait[]> {
    if (isTerminal(state)) {
      this.tasks.delete(id);
      return [];
    }
    const known = this.tasks.get(id);
    const open = new Map(known?.open);
    const range = { after: known?.seq ?? 0, through: seq, types: ['receiving', 'approval', 'result'] } as const;
    for (const logged of await this.store.read(id, range)) {
      const { entry } = logged;
      if (entry.type === 'result') open.delete(entry.op);
      else if (entry.type === 'receiving' || entry.type === 'approval') open.set(entry.op, { ...logged, entry });
    }
    this.tasks.set(id, { seq: Math.max(seq, range.after), open });
    return [...open.values()];
  }
}
