/** The console's inbox. It is polled, so its list has no content, which the page reads once for each approval. */
import type { Part } from '../../protocol/types.js';
import { isOpenApproval } from '../../store/open-approvals.js';
import type { TaskRecord } from '../../store/task-record.js';
import type { ApprovalCount, ApprovalPage, ApprovalView } from '../api.js';
import { throwNotFound } from '../not-found.js';
import { contentView } from '../previews.js';
import { findTaskFor, mayDecide, maySee, notYours, seesAll, type Viewer } from './access.js';
import { readApproval, whyClosed, type Approval } from './log.js';
import { findOpen } from './open.js';

const PAGE_SIZE = 10;
const MAX_COUNT = 99;

export async function inboxPage(viewer: Viewer, cursor: string | undefined): Promise<ApprovalPage> {
  const found = await findOpen(viewer, { cursor, limit: PAGE_SIZE + 1 });
  const page = found.slice(0, PAGE_SIZE);
  return {
    items: page.map(({ task, approval }) => ({ taskId: task.id, seq: approval.seq })),
    next: (found.length > PAGE_SIZE && page.at(-1)?.cursor) || null,
  };
}

export async function countDecidable(viewer: Viewer): Promise<ApprovalCount> {
  const { length } = await findOpen(viewer, { limit: MAX_COUNT + 1, decidable: true });
  return { count: Math.min(length, MAX_COUNT), more: length > MAX_COUNT };
}

/** `partsPath` is the URL path below which the approval's parts are served. */
export async function approvalView(viewer: Viewer, id: string, seq: number, partsPath: string): Promise<ApprovalView> {
  const { task, approval } = await findVisible(viewer, id, seq);
  const { op, scope, at, until, parts } = approval;
  return {
    agent: task.agent,
    caller: task.owner,
    key: op,
    scope,
    at,
    until,
    mayDecide: mayDecide(viewer, task, approval),
    closed: isOpenApproval(task, seq, viewer.now()) ? undefined : await whyClosed(viewer.reader, task.id, approval),
    ...contentView(parts, partsPath),
  };
}

export async function approvalPart(viewer: Viewer, id: string, seq: number, index: number): Promise<Part | undefined> {
  return (await findVisible(viewer, id, seq)).approval.parts[index];
}

async function findVisible(viewer: Viewer, id: string, seq: number): Promise<{ task: TaskRecord; approval: Approval }> {
  const task = await findTaskFor(viewer, id);
  const approval = seq >= 1 && seq <= task.seq ? await readApproval(viewer.reader, task.id, seq) : undefined;
  if (approval && maySee(viewer, task, approval)) return { task, approval };
  if (seesAll(viewer)) throwNotFound('approval');
  throw notYours();
}
