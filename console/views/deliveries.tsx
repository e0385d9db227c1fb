import type { JSX } from 'preact';
import type { Deliveries, DeliveryRow } from '../../src/admin/api.js';
import { usePoll } from '../data/poll.js';
import { api, post } from '../data/request.js';
import { useSession } from '../data/session.js';
import { countOf, shortId } from '../format.js';
import { href } from '../router.js';
import { ActionButton } from '../ui/action.js';
import { Pill, RelativeTime, type Tone } from '../ui/inline.js';
import { Empty, Loaded, Page, Table } from '../ui/page.js';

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
      <Loaded from={found}>
        {({ deliveries, more, noLiveNode }) => (
          <div class="panel">
            {noLiveNode && deliveries.length > 0 && (
              <p class="body" role="status">
                <strong>No node is alive.</strong> Nothing is sent until a server runs on this store.
              </p>
            )}
            {deliveries.length === 0 ? (
              <Empty title="Nothing waits to be delivered">
                A webhook, a Kafka event or a cancel is listed here while it waits or fails.
              </Empty>
            ) : (
              <Table name="deliveries" columns={['Receiver', 'Status', 'Why', 'Task', 'Next try', 'Action']}>
                {deliveries.map((delivery) => (
                  <Row key={[delivery.taskId, delivery.kind, delivery.id].join()} {...delivery} />
                ))}
              </Table>
            )}
            {more && <p class="body muted">There are more. These have failed or waited the longest.</p>}
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function Row(row: DeliveryRow): JSX.Element {
  const { mayAct } = useSession();
  return (
    <tr>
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
        <a class="mono" href={href(['tasks', row.taskId])}>
          {shortId(row.taskId)}
        </a>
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
