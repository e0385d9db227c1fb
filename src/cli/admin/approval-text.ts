import type { DecisionResult, ListedApproval } from '../../admin/operations/index.js';
import { oneLine } from '../terminal/screen.js';
import { field, partsText } from '../terminal/text.js';

/** Shows each approval's whole content, since a summary could leave out what the decision turns on. */
export function approvalsText(approvals: ListedApproval[], { header: isFirstPage }: { header: boolean }): string {
  return (isFirstPage ? '' : '\n') + approvals.map(approvalText).join('\n');
}

function approvalText({ id, key, agent, caller, scope, askedAt, until, mayDecide, parts }: ListedApproval): string {
  const fields = {
    Task: id,
    Key: key,
    Agent: agent,
    Caller: caller,
    Scope: mayDecide ? scope : `${scope} (not yours to decide)`,
    Asked: askedAt,
    'Times out': until ?? undefined,
  };
  const lines = Object.entries(fields).map(([label, value]) => field(label, value));
  return `${lines.join('')}${partsText(parts, { verbose: true })}`.replace(/\n+$/, '\n');
}

export function decisionText({ id, key, approved }: DecisionResult): string {
  return `${approved ? 'Approved' : 'Denied'} ${oneLine(key)} of task ${id}.\n`;
}
