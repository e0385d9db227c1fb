import type { JSX } from 'preact';
import type { TaskRow } from '../../src/admin/api.js';
import { isTerminal } from '../../src/protocol/states.js';
import { duration, looksLikeData, shortId } from '../format.js';
import { href } from '../router.js';
import { RelativeTime, State, TaskLink } from './inline.js';
import { Table } from './page.js';

export function endOf({ state, statusAt }: TaskRow): number {
  return isTerminal(state) ? statusAt : Date.now();
}

export function TaskTable({ tasks }: { tasks: TaskRow[] }): JSX.Element {
  return (
    <Table name="tasks" columns={['Message', 'State', 'Agent', 'Caller', 'Id', 'Opened', 'Duration']}>
      {tasks.map((task) => (
        <tr key={task.id}>
          <td>
            <div class="message">
              <a class={looksLikeData(task.gist) ? 'mono' : undefined} href={href(['tasks', task.id])}>
                {task.gist || `Task ${shortId(task.id)}`}
              </a>
              <TaskTags {...task} />
            </div>
          </td>
          <td>
            <State state={task.paused ? 'paused' : task.state} />{' '}
            {task.retriedAs && <TaskLink id={task.retriedAs}>retried</TaskLink>}
          </td>
          <td>
            {task.agent} {task.version > 0 && <span class="muted">v{task.version}</span>}
          </td>
          <td>
            <a class="muted" title={task.owner} href={href(['tasks'], { caller: task.owner })}>
              {task.owner}
            </a>
          </td>
          <td class="mono muted">{shortId(task.id)}</td>
          <td class="muted">
            <RelativeTime time={task.createdAt} />
          </td>
          <td class="muted">{duration(endOf(task) - task.createdAt)}</td>
        </tr>
      ))}
    </Table>
  );
}

/** Each tag leads to the tasks that have it. */
export function TaskTags({ tags }: Pick<TaskRow, 'tags'>): JSX.Element {
  return (
    <ul class="tags">
      {Object.entries(tags).map(([key, value]) => (
        <li key={key} title={`${key}=${value}`}>
          <a href={href(['tasks'], { tag: `${key}=${value}` })}>
            <span class="muted">{key}=</span>
            {value}
          </a>
        </li>
      ))}
    </ul>
  );
}
