import { isDeepStrictEqual } from 'node:util';
import { toParts, type Content } from '../../protocol/content.js';
import { LIMITS } from '../../protocol/limits.js';
import type { ApprovalEntry, Decision } from '../../store/incoming-entries.js';
import { optionalDuration } from '../../util/duration.js';
import type { ApprovalOptions } from '../api/task.js';
import { quoteParts } from '../replay/misfits.js';
import type { Scope } from './support/scope.js';

/** The characters that OAuth allows in a scope. */
export const SCOPE_NAME = /^[!#-[\]-~]{1,256}$/;

/** `task.approval`: waits for a decision, which whoever makes it writes into the log as this operation's result. */
export function approval(scope: Scope, content: Content, options: ApprovalOptions = {}): Promise<Decision> {
  const { key, scope: needed = 'baton:admin' } = options;
  const parts = toParts(content);
  const timeout = optionalDuration(options.timeout, 'timeout');
  if (typeof needed !== 'string' || !SCOPE_NAME.test(needed))
    throw new TypeError("An approval's scope must be one word, such as 'refunds'.");
  if (key !== undefined && (typeof key !== 'string' || key === ''))
    throw new TypeError("An approval's key must be text.");
  const op = scope.nextKey('approval', key);
  const { operations } = scope;
  const { inbox, host, replayer } = operations;
  const logged = operations.takeStartEntry(op) as ApprovalEntry | undefined;
  if (logged && key === undefined && !operations.answerChanged && !isDeepStrictEqual(logged.parts, parts)) {
    return operations.refuseChange('approval', op, quoteParts(logged.parts), quoteParts(parts));
  }
  return operations.perform(op, () => {
    const until = timeout === undefined ? undefined : operations.now + timeout;
    const entry = logged ?? { type: 'approval', op, parts, scope: needed, until };
    if (!logged && inbox.approvals.size >= LIMITS.openApprovals) {
      const error = { name: 'RangeError', message: `A task may have ${LIMITS.openApprovals} open approvals.` };
      return replayer.work(() => host.append([{ type: 'result', op, error }]));
    }
    inbox.approvals.add(op);
    if (!logged) replayer.work(() => host.append([entry]));
    inbox.timeouts.start(op, entry.until, 'Nobody decided on the approval in time.');
  });
}
