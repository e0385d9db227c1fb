/** A task's row lists its open approvals. So an index finds them, and the first decision wins by the usual rules. */
import type { Entry } from './entries.js';
import type { TaskRecord } from './task-record.js';

/** Updates the row for one entry. */
export function applyApprovals(task: TaskRecord, entry: Entry, seq: number): void {
  if (entry.type === 'approval') {
    const { op, scope, until = null } = entry;
    task.approvals = [...(task.approvals ?? []), { op, seq, scope, until }];
  } else if (task.approvals && (entry.type === 'result' || entry.type === 'ended')) {
    const open = entry.type === 'result' ? task.approvals.filter(({ op }) => op !== entry.op) : [];
    task.approvals = open.length > 0 ? open : null;
  }
}

/** Whether the approval that the entry `seq` asked for may be decided. No node need have seen its timeout pass. */
export function isOpenApproval(task: TaskRecord, seq: number, now: number): boolean {
  return task.approvals?.some((each) => each.seq === seq && (each.until ?? Infinity) > now) ?? false;
}
