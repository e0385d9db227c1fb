/** Who may see an approval, and who may decide it. */
import { isTaskNotFound, ProtocolError } from '../../protocol/errors.js';
import type { OpenApproval, TaskRecord } from '../../store/task-record.js';
import { findTask, type AdminContext } from '../operations/operation.js';
import { ADMIN_SCOPES } from '../scopes.js';

export type Viewer = Pick<AdminContext, 'reader' | 'operator' | 'hasScope' | 'scopes' | 'now'>;

/** Someone who may read every task's log can find every approval there. */
export function seesAll({ hasScope }: Viewer): boolean {
  return ADMIN_SCOPES.read.some(hasScope);
}

/** Only someone at the store, or on a server without `auth`, holds all scopes. They cannot be told from the task's caller. */
export function mayDecide(viewer: Viewer, { owner }: TaskRecord, { scope }: OpenApproval): boolean {
  return viewer.hasScope(scope) && (viewer.scopes === 'all' || viewer.operator !== owner);
}

export function maySee(viewer: Viewer, task: TaskRecord, approval: OpenApproval): boolean {
  return seesAll(viewer) || mayDecide(viewer, task, approval);
}

/** It is the same whether or not the task exists, has approvals, or is the viewer's own. */
export function notYours(): ProtocolError {
  return new ProtocolError(
    'PERMISSION_DENIED',
    "There is no such approval that you may decide. You need its scope, and must not be its task's caller.",
  );
}

/** Finds a task without telling someone who may not read tasks which ids exist. */
export async function findTaskFor(viewer: Viewer, id: string): Promise<TaskRecord> {
  try {
    return await findTask(viewer, id);
  } catch (error) {
    const isAboutId = isTaskNotFound(error) || (error instanceof ProtocolError && error.reason === 'INVALID_PARAMS');
    throw isAboutId && !seesAll(viewer) ? notYours() : error;
  }
}
