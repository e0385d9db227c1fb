import type { JSX } from 'preact';
import { describeSize } from '../../src/admin/limit-size.js';
import type { LimitSummary } from '../../src/admin/operations/limits.js';
import { usePoll } from '../data/poll.js';
import { adminApi } from '../data/request.js';
import type { ListPage } from '../data/steady-rows.js';
import { count, countOf, dateTime, duration } from '../format.js';
import { TaskLink } from '../ui/inline.js';
import { Empty, Loaded, Page, Table } from '../ui/page.js';
import { Pages, useCursor } from '../ui/paging.js';

/** Counting reads every waiter, so this view polls less often than the others. */
const INTERVAL_MS = 5000;

type Key = LimitSummary['keys'][number];

export function LimitsView(): JSX.Element {
  const found = usePoll<ListPage<LimitSummary>>(adminApi(['limits'], { cursor: useCursor() }), () => INTERVAL_MS);
  return (
    <Page title="Limits">
      <Loaded from={found}>
        {({ items, next }) => (
          <div class="panel">
            {items.length === 0 ? (
              <Empty title="No limit has been used">A limit is listed here once a step or a call asks for it.</Empty>
            ) : (
              <Table name="limits" columns={['Limit', 'Held by', 'Permits', 'Waiters', 'Longest wait']}>
                {items.map((limit) => (
                  <Rows key={limit.name} limit={limit} />
                ))}
              </Table>
            )}
            <Pages next={next} names={['First', 'Previous', 'Next']} />
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function Rows({ limit }: { limit: LimitSummary }): JSX.Element {
  const { name, keys, moreKeys } = limit;
  const shared = keys.length === 1 && keys[0]?.key === null ? keys[0] : undefined;
  return (
    <>
      <tr>
        <td>
          <strong>{name}</strong>
          <small>{describeSize(limit)}</small>
        </td>
        <td>{shared && <Holders of={shared} />}</td>
        <Counts of={limit} />
      </tr>
      {(shared ? [] : keys).map((each) => (
        <tr key={JSON.stringify(each.key)} class="key">
          <td>{each.key === null ? <span class="muted">No key</span> : <bdi>{each.key}</bdi>}</td>
          <td>
            <Holders of={each} />
          </td>
          <Counts of={each} />
        </tr>
      ))}
      {moreKeys > 0 && (
        <tr class="key">
          <td class="muted" colSpan={5}>
            and {countOf(moreKeys, 'more key')}
          </td>
        </tr>
      )}
    </>
  );
}

function Holders({ of: { holders, permits } }: { of: Key }): JSX.Element {
  return (
    <div class="holders">
      {holders.map(({ taskId, operation }, index) => (
        <span key={index} title={operation}>
          <TaskLink id={taskId} />
        </span>
      ))}
      {permits > holders.length && <span class="muted">and {count(permits - holders.length)} more</span>}
    </div>
  );
}

function Counts({ of: { permits, waiters, waitingSince } }: { of: LimitSummary | Key }): JSX.Element {
  const since = waitingSince === null ? undefined : Date.parse(waitingSince);
  return (
    <>
      <td>{count(permits)} held</td>
      <td>{count(waiters)} waiting</td>
      <td>{since !== undefined && <span title={`Since ${dateTime(since)}`}>{duration(Date.now() - since)}</span>}</td>
    </>
  );
}
