import type { Received } from '../api/task.js';
import type { Scope } from './support/scope.js';

/** `task.followUps`: takes the unread follow-ups. Even none is recorded, so that a replay sees none here too. */
export function followUps(scope: Scope): Promise<Received[]> {
  const op = scope.nextKey('follow-ups');
  const { operations } = scope;
  return operations.record(op, () => operations.host.append([operations.inbox.takeFollowUps(op)]));
}
