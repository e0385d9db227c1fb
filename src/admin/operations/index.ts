/**
 * The table of admin operations, from which `baton admin` and the routes below `/admin/v1` are generated. Each takes JSON
 * and gives JSON, and does a bounded amount of writing, so that it can be served as one request. A list or a bulk action
 * is continued by a cursor.
 *
 * Begin with `operation.ts`, which says what a row is, and `action.ts`, which gives every action its id and filters.
 */
import { approvals } from './approvals.js';
import { audit } from './audit.js';
import { causes } from './causes.js';
import { approve, deny } from './decide.js';
import { erase } from './erase.js';
import { limits } from './limits.js';
import { list } from './list.js';
import type { AdminOperation } from './operation.js';
import { retry } from './retry.js';
import { fire, schedules } from './schedules.js';
import { show } from './show.js';
import { signal } from './signal.js';
import { cancel, pause, resume } from './unfinished-actions.js';

export type { ActionBatch, ActionCount, ActionResult } from './action.js';
export type { ListedApproval } from './approvals.js';
export type { AuditEntry } from './audit.js';
export type { CauseSummary } from './causes.js';
export type { DecisionResult } from './decide.js';
export type { Erasure } from './erase.js';
export { fillPath, inputFields, methodOf, pathFields, type InputField } from './fields.js';
export type { LimitSummary } from './limits.js';
export { DEFAULT_LIMIT } from './list.js';
export type { AdminContext, AdminOperation } from './operation.js';
export { mayWrite, runOperation } from './run.js';
export type { ScheduleSummary } from './schedules.js';
export type { TaskDetail } from './show.js';
export type { TaskSummary } from './task-summary.js';

export const ADMIN_OPERATIONS: readonly AdminOperation[] = [
  list,
  show,
  causes,
  limits,
  pause,
  resume,
  cancel,
  retry,
  signal,
  approvals,
  approve,
  deny,
  erase,
  schedules,
  fire,
  audit,
];
