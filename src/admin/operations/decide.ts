/** `approve` and `deny`. The store takes only the first decision, and every later one is refused with the reason. */
import { z } from 'zod';
import { invalidParams, isTaskNotFound, ProtocolError } from '../../protocol/errors.js';
import { id, string, wholeNumber } from '../../protocol/fields.js';
import { LIMITS } from '../../protocol/limits.js';
import { decideApproval } from '../../runtime/signals.js';
import { isOpenApproval } from '../../store/open-approvals.js';
import type { OpenApproval, TaskRecord } from '../../store/task-record.js';
import { findTaskFor, mayDecide, maySee, notYours } from '../approvals/access.js';
import { readAsked, whyClosed } from '../approvals/log.js';
import { ADMIN_SCOPES } from '../scopes.js';
import { defineOperation, findTask, type AdminContext, type AdminOperation } from './operation.js';
import { listChoices, matchKeys } from './recorded-operations.js';

const input = z.strictObject({
  id: id.describe("the task's id"),
  key: string
    .min(1, 'must not be empty')
    .optional()
    .describe('which approval, if several are open: its key as "approvals" lists it, or as the code gave it'),
  seq: wholeNumber(1).optional().describe('decide only the approval that "approvals" listed with this seq'),
  comment: string
    .max(LIMITS.commentLength, `must be at most ${LIMITS.commentLength} characters`)
    .optional()
    .describe("a comment for the task's code"),
});

const output = z.object({
  id: z.string(),
  key: z.string(),
  approved: z.boolean(),
  by: z.string(),
  comment: z.string().nullable(),
});

type Input = z.output<typeof input>;
export type DecisionResult = z.output<typeof output>;

export const approve = defineDecision('approve', true);
export const deny = defineDecision('deny', false);

function defineDecision(name: string, approved: boolean): AdminOperation {
  return defineOperation({
    name,
    summary: `${name} what a task has asked approval for`,
    access: 'act',
    checksScopes: true,
    paths: [`/tasks/{id}/${name}`],
    input,
    output,
    authorize,
    async run(context, given) {
      const task = await findTask(context, given.id);
      const approval = await choose(context, task, given);
      if (!mayDecide(context, task, approval)) throw forbidden(context, approval);
      const { comment } = given;
      const decision = { approved, by: context.operator, ...(comment && { comment }) };
      if (!(await decideApproval(context.writer, task.id, approval, decision))) {
        const reason = await whyClosed(context.reader, task.id, approval);
        throw new ProtocolError('UNSUPPORTED_OPERATION', `${approval.op} is not open. ${reason} Nothing changed.`);
      }
      return { id: task.id, key: approval.op, comment: null, ...decision };
    },
  });
}

/** Lets in an administrator, and whoever may decide an approval that the task has asked for at some time. */
async function authorize(context: AdminContext, given: Input): Promise<void> {
  if (ADMIN_SCOPES.act.some(context.hasScope)) return;
  const task = await findTaskFor(context, given.id).catch((error: unknown) => {
    throw isTaskNotFound(error) ? notYours() : error;
  });
  const isTheirs = (approval: OpenApproval): boolean => mayDecide(context, task, approval);
  if (!task.approvals?.some(isTheirs) && !(await readAsked(context.reader, task)).some(isTheirs)) throw notYours();
}

/** Finds the approval that is meant. It may be closed, so that a late decision is told what became of it. */
async function choose(context: AdminContext, task: TaskRecord, { key, seq }: Input): Promise<OpenApproval> {
  const visible = (await readAsked(context.reader, task)).filter((each) => maySee(context, task, each));
  if (visible.length === 0) throw new ProtocolError('UNSUPPORTED_OPERATION', 'The task has asked for no approval.');
  const isOpen = (each: OpenApproval): boolean => isOpenApproval(task, each.seq, context.now());
  const choices = (among: OpenApproval[]): string => {
    const open = among.filter(isOpen).map(({ op }) => op);
    return open.length > 0 ? listChoices(open) : 'None is open';
  };

  const asked = visible.map(({ op }) => op);
  const keys = new Set(key === undefined ? asked : matchKeys(asked, key));
  const named = visible.filter((each) => keys.has(each.op) && each.seq === (seq ?? each.seq));
  const theirs = named.filter((each) => mayDecide(context, task, each));
  const meant = theirs.length > 0 ? theirs : named;
  const open = meant.filter(isOpen);
  if (open.length > 1) {
    const problem = key === undefined ? 'is required, because several approvals are open' : 'names several approvals';
    throw invalidParams({ field: 'key', description: `${problem}. ${choices(open)}` });
  }
  const chosen = open[0] ?? meant.at(-1);
  if (chosen) return chosen;
  const field = keys.size === 0 ? 'key' : 'seq';
  throw invalidParams({ field, description: `names no approval of the task. ${choices(visible)}` });
}

function forbidden({ hasScope }: AdminContext, { op, scope }: OpenApproval): ProtocolError {
  const reason = hasScope(scope) ? "someone other than the task's caller" : `the scope ${scope}`;
  return new ProtocolError('PERMISSION_DENIED', `${op} needs ${reason}.`);
}
