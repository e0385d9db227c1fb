import { applyChange, applyCreate, type Applied } from '../changes.js';
import type { Change, NewTask, Refusal, TaskRecord, Written } from '../contract.js';
import {
  applyProgress,
  applyPut,
  checkWebhookRoom,
  kindsWoken,
  type Cursor,
  type CursorChange,
  type CursorKey,
  type Progress,
} from '../cursors.js';

/** A task and its cursors as they were read, with a batch's changes to them. It is saved whole or not at all. */
export class Draft {
  changed = false;
  readonly log: { seq: number; at: number; type: string; body: string }[] = [];
  readonly messageKeys: string[] = [];
  /** The cursors that changed, each undefined if it is to go. */
  readonly touched = new Map<string, { key: CursorKey; cursor: Cursor | undefined }>();
  private readonly cursors: Map<string, Cursor>;

  /** A task that is not yet stored has no `origin`. */
  constructor(
    public task: TaskRecord,
    cursors: Cursor[],
    readonly origin?: { key: number; version: number },
  ) {
    this.cursors = new Map(cursors.map((cursor) => [nameOf(cursor), cursor]));
  }

  static create(task: NewTask, now: number): { draft: Draft; written: Written } {
    const applied = applyCreate(task, now);
    const draft = new Draft(applied.task, []);
    draft.messageKeys.push(task.messageKey);
    return { draft, written: draft.take(applied, task.cursors, now) };
  }

  /** `known` are the message keys that the store has. */
  write(change: Change, known: ReadonlySet<string>, now: number): Written | { refused: Refusal } {
    const key = change.kind === 'answer' ? change.messageKey : undefined;
    if (key !== undefined && (known.has(key) || this.messageKeys.includes(key))) return { refused: 'duplicate' };
    const applied = applyChange(this.task, change, now);
    if ('refused' in applied) return applied;
    const written = this.take(applied, change.cursors, now);
    if (key !== undefined) this.messageKeys.push(key);
    return written;
  }

  report(held: Cursor, progress: Progress, now: number): void {
    const cursor = this.cursors.get(nameOf(held));
    if (cursor?.claim === held.claim) this.set(held, applyProgress({ task: this.task, cursor }, progress, now));
  }

  private take({ task, entries, bodies }: Applied, changes: CursorChange[] = [], now: number): Written {
    this.checkRoom(changes);
    this.changed = true;
    this.task = task;
    entries.forEach(({ seq, at, entry }, index) =>
      this.log.push({ seq, at, type: entry.type, body: bodies[index] as string }),
    );

    let cursorsDue = false;
    for (const change of changes) {
      const key = 'drop' in change ? change.drop : change.put;
      const before = this.cursors.get(nameOf(key));
      const cursor = 'put' in change ? applyPut(before, change.put, task, now) : undefined;
      if (cursor !== before) this.set(key, cursor);
      cursorsDue ||= typeof cursor?.dueAt === 'number';
    }
    const woken = kindsWoken(entries);
    for (const cursor of this.cursors.values()) {
      if (!woken.includes(cursor.kind) || cursor.dueAt !== null || cursor.node !== null || cursor.givenUp) continue;
      this.set(cursor, { ...cursor, dueAt: now });
      cursorsDue = true;
    }
    return { task, entries, cursorsDue };
  }

  /** Before anything changes, so that a refusal leaves the draft as it was. */
  private checkRoom(changes: CursorChange[]): void {
    if (!changes.some((change) => 'put' in change && change.put.kind === 'webhook')) return;
    const ids = new Set([...this.cursors.values()].flatMap(({ kind, id }) => (kind === 'webhook' ? id : [])));
    for (const change of changes) {
      if ('drop' in change) {
        if (change.drop.kind === 'webhook') ids.delete(change.drop.id);
      } else if (change.put.kind === 'webhook' && !ids.has(change.put.id)) {
        checkWebhookRoom(ids.size);
        ids.add(change.put.id);
      }
    }
  }

  private set(key: CursorKey, cursor: Cursor | undefined): void {
    this.changed = true;
    this.touched.set(nameOf(key), { key, cursor });
    if (cursor) this.cursors.set(nameOf(key), cursor);
    else this.cursors.delete(nameOf(key));
  }
}

function nameOf({ kind, id }: CursorKey): string {
  return `${kind} ${id}`;
}
