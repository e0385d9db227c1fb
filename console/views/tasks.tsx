import type { JSX } from 'preact';
import { usePoll } from '../data/poll.js';
import { adminApi } from '../data/request.js';
import type { ListPage } from '../data/steady-rows.js';
import { isFiltered, toInput, useTaskFilter, type TaskFilter } from '../data/task-filter.js';
import { count } from '../format.js';
import { href } from '../router.js';
import { Empty, Page, Panel } from '../ui/page.js';
import { useCursor } from '../ui/paging.js';
import { BulkActions } from './bulk-actions.js';
import { Filters, STATES } from './filters.js';
import { NoTasks, TaskList } from './task-list.js';

const PAGE_SIZE = 50;
const BADGE = { limit: 100, intervalMs: 2000 };

export function TasksView(): JSX.Element {
  const filter = useTaskFilter();
  const cursor = useCursor();
  const empty = filter.search ? (
    <Empty title="No task matches">
      Search for the whole of a task's id or its last 8 characters, a caller such as key:shop, a tag or its value, a
      failure's code, or a context or correlation id. Messages are not searched.
    </Empty>
  ) : isFiltered(filter) || cursor ? (
    <Empty title="No task matches">Widen the filters, or clear them.</Empty>
  ) : (
    <NoTasks />
  );
  return (
    <Page title="Tasks" aside={filter.state === undefined && <Asking filter={filter} />}>
      <Filters filter={filter} states={STATES} />
      <Panel title={isFiltered(filter) ? 'Matching tasks' : 'All tasks'} aside={<BulkActions filter={filter} />}>
        <TaskList input={{ ...toInput(filter), limit: PAGE_SIZE, cursor }} empty={empty} paged />
      </Panel>
    </Page>
  );
}

/** Counts the tasks that pass the filter and wait for an answer. */
function Asking({ filter }: { filter: TaskFilter }): JSX.Element | null {
  const asking = { ...filter, state: 'asking' };
  const path = adminApi(['tasks'], { ...toInput(asking), limit: BADGE.limit });
  const { data } = usePoll<ListPage<unknown>>(path, () => BADGE.intervalMs);
  if (!data?.items.length) return null;
  return (
    <a class="pill warning" href={href(['tasks'], asking)}>
      {count(data.items.length)}
      {data.next && '+'} waiting for an answer
    </a>
  );
}
