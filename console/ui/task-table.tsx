import type { JSX } from 'preact';
import type { TaskRow } from '../../src/admin/api.js';
import { isTerminal } from '../../src/protocol/states.js';
import { duration, looksLikeData, shortId } from '../format.js';
import { href } from '../router.js';
import { RelativeTime, State } from './inline.js';
import { Table } from './page.js';

export function endOf({ state, statusAt }: TaskRow): number {
  return isTerminal(state) ? statusAt : Date.now();
}

export function TaskTable({ tasks }: { tasks: TaskRow[] }): JSX.Element {
  return (
    <Table name="tasks" columns={['Message', 'State', 'Agent', 'Context', 'Opened', 'Duration']}>
      {tasks.map((task) => (
        <tr key={task.id}>
          <td>
            <a class={looksLikeData(task.gist) ? 'mono' : undefined} href={href(['tasks', task.id])}>
              {task.gist || `Task ${shortId(task.id)}`}
            </a>
          </td>
          <td>
            <State state={task.paused ? 'paused' : task.state} />
          </td>
          <td>{task.agent}</td>
          <td>
            <a class="mono muted" href={href(['tasks'], { context: task.contextId })}>
              {shortId(task.contextId)}
            </a>
          </td>
          <td class="muted">
            <RelativeTime time={task.createdAt} />
          </td>
          <td class="muted">{duration(endOf(task) - task.createdAt)}</td>
        </tr>
      ))}
    </Table>
  );
}
