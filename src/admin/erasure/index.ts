/**
 * Erases tasks, with the copies of them that other tasks hold. `related-tasks.ts` finds the tasks that go with them,
 * `turns.ts` removes their turns from later tasks, `limits.ts` their permits and waiters, and `remote-tasks.ts` cancels
 * what they called.
 *
 * A task is deleted only after all that leads from it to a copy has been followed, so an erasure that was stopped can be
 * started again.
 */
import { passTurnsOn } from '../../runtime/context-queues.js';
import type { TaskRecord } from '../../store/contract.js';
import { redactAudit } from '../audit.js';
import { groupsBySize } from '../operations/action.js';
import type { AdminContext } from '../operations/operation.js';
import { removeFromLimits } from './limits.js';
import { endWithRelated } from './related-tasks.js';
import { cancelRemoteTasks, remoteTasksOf, type NotCanceled } from './remote-tasks.js';
import { conversationsOf, removeTurns } from './turns.js';

export { notCanceled } from './remote-tasks.js';

/** `caller` is given if all of that caller's tasks are being erased. */
export async function eraseTasks(
  context: AdminContext,
  named: TaskRecord[],
  caller?: string,
): Promise<{ erased: number; notCanceled: NotCanceled[] }> {
  const { reader, writer } = context;
  const tasks = await endWithRelated(context, named);
  await passTurnsOn(reader, writer, tasks);
  await redactAudit(reader, tasks);
  const conversations = await conversationsOf(reader, tasks);
  await removeTurns(reader, conversations, tasks);
  const remote = await remoteTasksOf(reader, tasks);
  await removeFromLimits(
    reader,
    tasks.map(({ id }) => id),
    caller,
  );

  let erased = 0;
  for (const group of groupsBySize(tasks.toReversed())) erased += await writer.erase(group.map(({ id }) => id));
  // A running task may have read the turns meanwhile.
  await removeTurns(reader, conversations, tasks);
  return { erased, notCanceled: await cancelRemoteTasks(remote) };
}
