/** Tells the user of `baton run` how to give a task the signal or the decision that it waits for. */
import { readParts } from '../protocol/content.js';
import type { Observer } from '../runtime/commit-feed.js';
import { OutsideWaits } from '../runtime/outside-waits.js';
import type { Store, TaskRecord, Written } from '../store/contract.js';
import type { Logged } from '../store/entries.js';
import { BATON, quote } from './calling/resume.js';
import { storeFlag } from './store-flag.js';
import { note } from './terminal/screen.js';

export class RunWaits implements Observer {
  constructor(
    private readonly store: Store,
    private readonly db: string | undefined,
  ) {}

  written({ task, entries }: Written): void {
    for (const logged of entries) this.explain(task, logged);
  }

  /** Explains the waits that an earlier command left open. */
  async explainOpen(correlationId: string): Promise<void> {
    const waits = new OutsideWaits(this.store);
    for (const task of await this.store.correlated(correlationId)) {
      for (const wait of await waits.of(task))
        if ((wait.entry.until ?? Infinity) > Date.now()) this.explain(task, wait);
    }
  }

  private explain({ id, agent }: TaskRecord, { seq, entry }: Logged): void {
    if (entry.type === 'receiving') {
      const name = `${entry.name.startsWith('-') ? '-- ' : ''}${quote(entry.name)}`;
      note(`${agent} is waiting for the signal "${entry.name}". Send it from another terminal with:`);
      this.suggest(`signal ${id}`, ` --data '{}' ${name}`);
    } else if (entry.type === 'approval') {
      const { text, data } = readParts(entry.parts);
      note(`${agent} is waiting for an approval: ${[text, JSON.stringify(data)].filter(Boolean).join(' ')}`);
      note('Decide from another terminal, with "approve" or "deny":');
      this.suggest(`approve ${id}`, ` --seq ${seq}`);
    }
  }

  private suggest(command: string, rest: string): void {
    const { flag, caveat } = storeFlag(this.db);
    note(`  ${BATON} admin ${command}${flag}${rest}`);
    if (caveat) note(caveat);
  }
}
