import { isOpenApproval } from '../../store/open-approvals.js';
import type { OpenApproval } from '../../store/task-record.js';
import type { KeyedTask } from '../queries/contract.js';
import { adminQueries } from '../queries/queries.js';
import { string } from '../../protocol/fields.js';
import { mayDecide, seesAll, type Viewer } from './access.js';

export interface Waiting extends Pick<KeyedTask, 'task'> {
  approval: OpenApproval;
  mayDecide: boolean;
  /** The cursor that carries on after this one: its task's key, and its position in that task's log. */
  cursor: string;
}

export const approvalCursor = string
  .regex(/^\d{1,15}-\d{1,9}$/, 'must be the cursor that an earlier page gave')
  .optional()
  .describe('carry on after the page that gave this cursor');

interface Page {
  cursor?: string | undefined;
  limit: number;
  /** Leaves out those that the viewer may see but not decide. */
  decidable?: boolean;
}

/** Lists the open approvals that the viewer may see, those of the oldest task first. */
export async function findOpen(viewer: Viewer, { cursor, limit, decidable }: Page): Promise<Waiting[]> {
  const [from = 0, after = 0] = cursor?.split('-').map(Number) ?? [];
  const all = !decidable && seesAll(viewer);
  const scopes = all || viewer.scopes === 'all' ? undefined : viewer.scopes;
  const found: Waiting[] = [];
  for await (const { key, task } of adminQueries(viewer.reader).withApprovals(from, scopes)) {
    for (const approval of task.approvals ?? []) {
      if ((key === from && approval.seq <= after) || !isOpenApproval(task, approval.seq, viewer.now())) continue;
      const waiting = {
        task,
        approval,
        mayDecide: mayDecide(viewer, task, approval),
        cursor: `${key}-${approval.seq}`,
      };
      if ((all || waiting.mayDecide) && found.push(waiting) === limit) return found;
    }
  }
  return found;
}
