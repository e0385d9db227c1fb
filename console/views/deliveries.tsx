import type { JSX } from 'preact';
import type { Deliveries, DeliveryRow } from '../../src/admin/api.js';
import { usePoll } from '../data/poll.js';
import { api, post } from '../data/request.js';
import { useSession } from '../data/session.js';
import { useSteadyRows } from '../data/steady-rows.js';
import { countOf } from '../format.js';
import { ActionButton } from '../ui/action.js';
import { Pill, RelativeTime, TaskLink, type Tone } from '../ui/inline.js';
import { Empty, Loaded, Page, Table } from '../ui/page.js';
import { Outdated } from '../ui/paging.js';

const TONES: Record<DeliveryRow['status'], Tone> = {
  waiting: 'plain',
  sending: 'busy',
  retrying: 'warning',
  'given up': 'bad',
};

/** The rows show that a retry was asked for and what came of it, so there is no message to go out of date. */
function retry(row?: DeliveryRow): Promise<unknown> {
  return post(
    api(['deliveries', 'retry']),
    row ? { taskId: row.taskId, delivery: { kind: row.kind, id: row.id } } : {},
  );
}

export function DeliveriesView(): JSX.Element {
  const found = usePoll<Deliveries>(api(['deliveries']));
  const { mayAct } = useSession();
  const anyFailing = found.data?.deliveries.some(({ failures }) => failures > 0);
  const aside = mayAct && anyFailing && <ActionButton act={() => retry()}>Try all again</ActionButton>;
  return (
    <Page title="Deliveries" aside={aside}>
      <Loaded from={found}>{(data) => <List {...data} />}</Loaded>
    </Page>
  );
}

function List({ deliveries, more, noLiveNode }: Deliveries): JSX.Element {
  const keyOf = ({ taskId, kind, id }: DeliveryRow): string => [taskId, kind, id].join();
  const { items, isGone, update } = useSteadyRows('deliveries', { items: deliveries, next: null }, keyOf);
  return (
    <div class="panel">
      {noLiveNode && items.length > 0 && (
        <p class="body" role="status">
          <strong>No node is alive.</strong> Nothing is sent until a server runs on this store.
        </p>
      )}
      {items.length === 0 ? (
        <Empty title="Nothing waits to be delivered">
          A webhook, a Kafka event or a cancel is listed here while it waits or fails.
        </Empty>
      ) : (
        <Table name="deliveries" columns={['Receiver', 'Status', 'Why', 'Task', 'Next try', 'Action']}>
          {items.map((row) => (
            <Row key={keyOf(row)} row={row} gone={isGone(row)} />
          ))}
        </Table>
      )}
      {more && <p class="body muted">There are more. These have failed or waited the longest.</p>}
      <Outdated update={update} />
    </div>
  );
}

function Row({ row, gone }: { row: DeliveryRow; gone: boolean }): JSX.Element {
  const { mayAct } = useSession();
  return (
    <tr class={gone ? 'gone' : undefined}>
      <td>
        <span class="mono">{row.receiver}</span>
        <small>{row.kind}</small>
      </td>
      <td>
        <Pill tone={TONES[row.status]}>{row.status}</Pill>
      </td>
      <td>
        {row.lastError}
        {row.since !== null && (
          <small>
            {countOf(row.failures, 'failure')}, the first <RelativeTime time={row.since} />
          </small>
        )}
      </td>
      <td>
        <TaskLink id={row.taskId} />
        <small>{row.agent}</small>
      </td>
      <td class="muted">
        {row.nextTry !== null && (row.nextTry > Date.now() ? <RelativeTime time={row.nextTry} /> : 'now')}
        {row.retriedAt !== null && (
          <small>
            Retry asked <RelativeTime time={row.retriedAt} />
          </small>
        )}
      </td>
      <td>{mayAct && row.failures > 0 && <ActionButton act={() => retry(row)}>Try again</ActionButton>}</td>
    </tr>
  );
}
