import type { JSX } from 'preact';
import type { ScheduleSummary } from '../../src/admin/operations/schedules.js';
import type { TaskSummary } from '../../src/admin/operations/task-summary.js';
import { usePoll } from '../data/poll.js';
import { adminApi, post } from '../data/request.js';
import { useSession } from '../data/session.js';
import type { ListPage } from '../data/steady-rows.js';
import { dateTime } from '../format.js';
import { href, navigate } from '../router.js';
import { ActionButton } from '../ui/action.js';
import { Pill, TaskLink } from '../ui/inline.js';
import { Empty, Loaded, Page, Table } from '../ui/page.js';
import { Pages, useCursor } from '../ui/paging.js';

const SKIP_REASONS = { overlap: 'its last task had not ended', missed: 'no node was running' };

const timeOf = (time: string): string => dateTime(Date.parse(time));

export function SchedulesView(): JSX.Element {
  return (
    <Page title="Schedules">
      <Loaded from={usePoll<ListPage<ScheduleSummary>>(adminApi(['schedules'], { cursor: useCursor() }))}>
        {({ items, next }) => (
          <div class="panel">
            {items.length === 0 ? (
              <Empty title="No agent has a schedule">
                Give an agent or a workflow <code>schedules</code>, and it starts tasks at set times.
              </Empty>
            ) : (
              <Table name="schedules" columns={['Schedule', 'When', 'Last firing', 'Next firing', 'Action']}>
                {items.map((schedule) => (
                  <Row key={`${schedule.agent}/${schedule.id}`} {...schedule} />
                ))}
              </Table>
            )}
            <Pages next={next} />
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function Row({ agent, id, cron, timezone, last, skipped, nextAt, noLiveNode }: ScheduleSummary): JSX.Element {
  const { mayAct } = useSession();
  async function fire(): Promise<void> {
    const task = await post<TaskSummary>(adminApi(['schedules', id, 'fire']), { agent });
    navigate(href(['tasks', task.id]));
  }
  return (
    <tr>
      <td>
        <a href={href(['tasks'], { agent, tag: `schedule=${id}` })}>{id}</a>
        <small>{agent}</small>
      </td>
      <td>
        <code>{cron}</code>
        <small>{timezone}</small>
      </td>
      <td>
        {last?.state ? <TaskLink id={last.taskId}>{timeOf(last.at)}</TaskLink> : last ? timeOf(last.at) : 'Never'}
        <small>{last?.state}</small>
        {skipped && (
          <small>
            Skipped {timeOf(skipped.at)}: {SKIP_REASONS[skipped.reason]}
          </small>
        )}
      </td>
      <td>
        {timeOf(nextAt)} {noLiveNode && <Pill tone="warning">no live node</Pill>}
      </td>
      <td>{mayAct && <ActionButton act={fire}>Fire now</ActionButton>}</td>
    </tr>
  );
}
