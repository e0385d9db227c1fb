/**
 * A firing takes three writes. The first notes it in the row as pending, and only one process can win that. The second
 * stores its task, and the third clears the note. Any process that finds the note does the last two, and the store takes
 * the task's message key only once. So a crash at any point neither loses the firing nor repeats it.
 */
import { isTerminal } from '../../protocol/states.js';
import type { NewTask, Store, TaskRecord } from '../../store/contract.js';
import type { ScheduleRow, StoredSchedule } from '../../store/schedules.js';
import { isoTime } from '../../util/clock.js';
import { digest, newId } from '../../util/ids.js';

/** The owner of the tasks that schedules make. */
export const SCHEDULE_CALLER = 'schedule';

type Pending = NonNullable<StoredSchedule['pending']>;
type Writer = Pick<Store, 'create'>;

export function newFiring(at: number): Pending {
  return { at, messageKey: digest(newId()) };
}

/** The unfinished task that keeps a schedule from firing, if there is one. A retry stands for the task that it retries. */
export async function overlappingTask(
  store: Store,
  { definition, last }: StoredSchedule,
): Promise<TaskRecord | undefined> {
  if (definition.overlap === 'allow' || !last) return undefined;
  let task = await store.get(last.taskId);
  while (task?.retriedAs) task = await store.get(task.retriedAs);
  return task && !isTerminal(task.state) ? task : undefined;
}

/** Stores the tasks of a row's pending firings, and says whether it had any. The row must then be read again. */
export async function finishPending(store: Store, writer: Writer, row: ScheduleRow, now: number): Promise<boolean> {
  if (!row.schedules.some(({ pending }) => pending)) return false;
  async function finish(schedule: StoredSchedule): Promise<StoredSchedule> {
    const { pending } = schedule;
    if (!pending) return schedule;
    const result = await writer.create(newTask(row.agent, schedule, pending, now));
    const taskId = 'task' in result ? result.task.id : result.duplicateOf;
    return { ...schedule, pending: undefined, skipped: undefined, last: { at: pending.at, taskId } };
  }
  await store.schedules.save({ ...row, schedules: await Promise.all(row.schedules.map(finish)) });
  return true;
}

function newTask(agent: string, { definition, settings }: StoredSchedule, firing: Pending, now: number): NewTask {
  const { id: schedule, parts, skill } = definition;
  const { version, timeout, outbox } = settings;
  const [id, contextId] = [newId(), newId()];
  const metadata = { schedule, scheduledAt: isoTime(firing.at), ...(skill !== undefined && { skill }) };
  return {
    id,
    agent,
    version,
    owner: SCHEDULE_CALLER,
    contextId,
    correlationId: id,
    deadline: timeout === undefined ? null : now + timeout,
    messageKey: firing.messageKey,
    entry: {
      type: 'accepted',
      caller: { id: SCHEDULE_CALLER },
      message: { messageId: newId(), role: 'ROLE_USER', parts, metadata, taskId: id, contextId },
      tags: { schedule },
    },
    node: null,
    outbox,
  };
}
