import type { Change, NewTask, Refusal, Store, TaskHead, Written } from '../store/contract.js';
import type { Logged } from '../store/entries.js';
import { WORK_KINDS, type WorkKind } from '../store/foreign-writes.js';
import type { Logger } from '../util/logger.js';

/** Where a write to a task goes: a running node's feed, or the store itself in a process that is no node. */
export type Writer = Pick<Store, 'write'>;

/** Listens to one task's commits, whichever node made them. */
export interface CommitListener {
  /** `entries` saves a read of the store. It may be empty, and calls may come out of order. */
  committed(head: TaskHead, entries: Logged[]): void;
  /** The task is no longer in the store: it has ended, and has been pruned or erased. */
  missing?(): void;
  /** The node has stopped, so no more commits will be announced. */
  close?(): void;
}

/** Listens to all of this node's writes. Its methods must be quick, and must not throw. */
export interface Observer {
  written?(written: Written): void;
  writeFailed?(error: unknown): void;
  /** The store may have changed in some other way, such as by another node's write, which may have left this work. */
  storeChanged?(work: readonly WorkKind[]): void;
}

/**
 * The one path from a commit to those who wait for it. Every write to a task goes through here, its creation included,
 * and is announced only after the store has committed it.
 */
export class CommitFeed {
  closed = false;
  private readonly listeners = new Map<string, Set<CommitListener>>();
  private readonly observers: Observer[] = [];

  constructor(
    private readonly store: Store,
    private readonly logger: Logger,
  ) {}

  observe(observer: Observer): void {
    this.observers.push(observer);
  }

  watch(taskId: string, listener: CommitListener): void {
    const listeners = this.listeners.get(taskId);
    if (listeners) listeners.add(listener);
    else this.listeners.set(taskId, new Set([listener]));
  }

  unwatch(taskId: string, listener: CommitListener): void {
    const listeners = this.listeners.get(taskId);
    if (listeners?.delete(listener) && listeners.size === 0) this.listeners.delete(taskId);
  }

  create(task: NewTask): Promise<Written | { duplicateOf: string }> {
    return this.announce(this.store.create(task));
  }

  write(taskId: string, change: Change): Promise<Written | { refused: Refusal }> {
    return this.announce(this.store.write(taskId, change));
  }

  async erase(taskIds: readonly string[]): Promise<number> {
    const erased = await this.store.erase(taskIds);
    this.refresh(taskIds);
    return erased;
  }

  /** Announces what other nodes may have done to these tasks or, with no ids, to any. */
  refresh(taskIds?: readonly string[], work: readonly WorkKind[] = WORK_KINDS): void {
    if (this.closed) return;
    const watched = taskIds?.filter((id) => this.listeners.has(id)) ?? [...this.listeners.keys()];
    if (watched.length > 0) {
      this.readHeads(watched).catch((error: unknown) => this.logger.error({ err: error }, 'The store failed.'));
    }
    for (const observer of this.observers) observer.storeChanged?.(work);
  }

  close(): void {
    this.closed = true;
    for (const listeners of this.listeners.values()) for (const listener of listeners) listener.close?.();
  }

  private async announce<NotWritten extends object>(
    write: Promise<Written | NotWritten>,
  ): Promise<Written | NotWritten> {
    let result;
    try {
      result = await write;
    } catch (error) {
      for (const observer of this.observers) observer.writeFailed?.(error);
      throw error;
    }
    if (!('task' in result)) return result;
    this.notifyListeners(result.task, result.entries);
    for (const observer of this.observers) observer.written?.(result);
    return result;
  }

  private async readHeads(taskIds: string[]): Promise<void> {
    const missing = new Set(taskIds);
    for (const head of await this.store.heads(taskIds)) {
      missing.delete(head.id);
      this.notifyListeners(head, []);
    }
    for (const id of missing) for (const listener of this.listeners.get(id) ?? []) listener.missing?.();
  }

  private notifyListeners(head: TaskHead, entries: Logged[]): void {
    for (const listener of this.listeners.get(head.id) ?? []) listener.committed(head, entries);
  }
}
