/**
 * A retry's first run. It replays the source's log in a dry run, in which the operations to do again never finish. What
 * the code reaches all the same cannot depend on them, and is kept. The retry then has a whole log of its own, and is
 * replayed like any task.
 */
import type { Agent } from '../../agent/api/define.js';
import { failureEntry, TaskFailed } from '../../agent/api/outcomes.js';
import type { DryRunResult } from '../../agent/replay/execution.js';
import type { Execution } from '../../agent/replay/host.js';
import { kindOf, recordedOperations, rootOf, withKeys } from '../../agent/replay/recorded-operations.js';
import { withoutRedone } from '../../agent/replay/redo.js';
import type { Store, TaskRecord } from '../../store/contract.js';
import type { Entry, InheritedEntry, Logged } from '../../store/entries.js';
import type { OutboxChange } from '../../store/outbox.js';
import { approximateSize } from '../../util/json.js';
import { resolveReferences } from '../conversation.js';
import type { ExecutionHost } from '../executor.js';
import { executorOf } from '../executors.js';
import { readKeptEntries, type KeptKeys } from './kept-entries.js';
import { findSource, logToInherit, type Source } from './source.js';

export class Inheritance implements Execution {
  private readonly stopped = new AbortController();

  constructor(
    private readonly agent: Agent,
    private readonly task: TaskRecord,
    private readonly host: ExecutionHost,
    /** What this node adds to the outbox of every new task. A retry may have been made by a process that is no node. */
    private readonly outboxEntry: OutboxChange | undefined,
  ) {}

  start(log: Logged[]): void {
    void this.inherit(log);
  }

  absorb(): void {
    // The task is replayed as soon as it has inherited, and sees then what was added meanwhile.
  }

  unload(): void {
    // It leaves memory after its one write.
  }

  stop(reason: Error): void {
    this.stopped.abort(reason);
  }

  private async inherit(own: Logged[]): Promise<void> {
    const { host, task, outboxEntry } = this;
    const source = await host.read((store) => store.get(task.retryOf ?? ''));
    const { entries } = await host.readLarge(source?.bytes ?? 0, async (store) => {
      const entries = await this.firstEntries(store, own).catch((error: unknown) => {
        if (this.stopped.signal.aborted) return [];
        throw error;
      });
      return { entries, bytes: approximateSize(entries) };
    });
    // The files must outlast the task that saved them. They move first, since a crash would not bring this code here again.
    const files = entries.flatMap((entry) => (entry.type === 'result' && entry.files) || []);
    if (files.length > 0) await host.read((store) => store.files.transfer(files, task.id));
    await host.append(entries, { outbox: outboxEntry && [outboxEntry] });
    host.suspend(-Infinity);
  }

  private async firstEntries(store: Store, own: Logged[]): Promise<Entry[]> {
    const { agent, task, host } = this;
    const source = await findSource(store, own);
    if (!source) {
      const reason = 'The task that this one retries has been deleted, so what it had done is not known.';
      return [failureEntry(task, new TaskFailed(reason, { code: 'retry_pruned' }))];
    }
    const log = await resolveReferences(store, logToInherit(own, source));
    const options = { clock: host.clock, logger: host.logger, signal: this.stopped.signal };
    const result = await executorOf(agent).dryRun?.(agent, task, log, options);
    if (!result) return [{ type: 'inherited', keyedBy: {}, keyedByDefault: task.id }];
    // Even with no version: to go on would repeat the work that the code no longer reaches.
    if (result.misfit !== undefined) {
      return [
        { type: 'paused', cause: 'mismatch', code: 'changed_on_replay', reason: result.misfit, version: agent.version },
      ];
    }

    const keys: KeptKeys = new Map();
    for (const [{ seq }, op] of withKeys(withoutRedone(log).entries)) {
      if (op !== undefined && !result.unreached.has(op)) keys.set(seq, op);
    }
    const kept = await readKeptEntries(store, source, task.id, keys);
    return [...kept, idempotencyKeys(task, source, result)];
  }
}

/**
 * A step that failed or was interrupted keeps its idempotency key, since its effect may have happened. A step that had
 * succeeded and runs again gets a new one, and so does everything that follows an operation which the operator chose.
 */
function idempotencyKeys({ id }: TaskRecord, { task, log, from }: Source, result: DryRunResult): InheritedEntry {
  const earlier = log.map(({ entry }) => entry).find((entry) => entry.type === 'inherited');
  const { keyedBy = {}, keyedByDefault = task.id } = earlier ?? {};
  const isStep = (op: string): boolean => kindOf(rootOf(op)) === 'step';
  if (from.length > 0) {
    const others = result.held.filter((op) => isStep(op) && !from.includes(op));
    const kept = others.map((op) => [op, keyedBy[op] ?? keyedByDefault] as const);
    return { type: 'inherited', keyedBy: Object.fromEntries(kept), keyedByDefault: id };
  }
  const repeated = recordedOperations(withoutRedone(log).entries)
    .filter(({ key, outcome }) => isStep(key) && outcome === 'succeeded' && result.unreached.has(key))
    .map(({ key }) => [key, id] as const);
  return { type: 'inherited', keyedBy: { ...keyedBy, ...Object.fromEntries(repeated) }, keyedByDefault };
}
