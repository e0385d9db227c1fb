import type { ComponentChildren, JSX } from 'preact';
import { useRef } from 'preact/hooks';
import type { TaskRows } from '../../src/admin/api.js';
import type { TaskSummary } from '../../src/admin/operations/task-summary.js';
import { usePoll } from '../data/poll.js';
import { adminApi, api } from '../data/request.js';
import { useSteadyRows, type ListPage } from '../data/steady-rows.js';
import { href, type Query } from '../router.js';
import { Empty, Loaded } from '../ui/page.js';
import { Outdated, Pages } from '../ui/paging.js';
import { TaskTable } from '../ui/task-table.js';

interface Props {
  /** The input of the admin API's `list`. */
  input: Query;
  /** This is shown if no task matches. */
  empty: ComponentChildren;
  paged?: boolean;
}

export function TaskList({ input, empty, paged }: Props): JSX.Element {
  const list = adminApi(['tasks'], input);
  const found = usePoll<ListPage<TaskSummary>>(list);
  return (
    <>
      <Loaded from={found}>
        {(page) => (page.items.length > 0 ? <Rows key={list} list={list} page={page} paged={paged} /> : <>{empty}</>)}
      </Loaded>
      {paged && !found.data?.items.length && <Pages />}
    </>
  );
}

/** The rows are read by their ids, so that one which only keeps its place still shows its task's present state. */
function Rows({ list, page, paged }: { list: string; page: ListPage<TaskSummary>; paged?: boolean }): JSX.Element {
  const { items, next, update } = useSteadyRows(list, page, ({ id }) => id);
  const { data, problem } = usePoll<TaskRows>(api(['task-rows'], { id: items.map(({ id }) => id) }));
  const last = useRef(data);
  last.current = data ?? last.current;
  return (
    <Loaded from={{ data: last.current, problem }}>
      {({ tasks }) => (
        <>
          <TaskTable tasks={tasks} />
          {paged && <Pages next={next} />}
          <Outdated update={update} />
        </>
      )}
    </Loaded>
  );
}

export function NoTasks(): JSX.Element {
  return (
    <Empty title="No tasks yet">
      They appear here as they are opened. <a href={href(['agents'])}>Try an agent</a> to open one.
    </Empty>
  );
}
