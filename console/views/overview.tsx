import type { JSX } from 'preact';
import type { Overview, Range } from '../../src/admin/api.js';
import { usePoll } from '../data/poll.js';
import { api } from '../data/request.js';
import { count, duration, shortId } from '../format.js';
import { href, useRoute } from '../router.js';
import type { Tone } from '../ui/inline.js';
import { Empty, Loaded, Page, Panel, Table } from '../ui/page.js';
import { Chart } from './chart.js';
import { NoTasks, TaskList } from './task-list.js';

const RANGES: Record<Range, string> = { '15m': '15 min', '1h': '1 hour', '24h': '24 hours', '7d': '7 days' };

export function OverviewView(): JSX.Element {
  const { range = '15m' } = useRoute().query;
  const overview = usePoll<Overview>(api(['overview'], { range }));
  const ranges = (
    <nav class="segments" aria-label="Range">
      {Object.entries(RANGES).map(([each, label]) => (
        <a key={each} href={href([], { range: each })} aria-current={each === range}>
          {label}
        </a>
      ))}
    </nav>
  );
  return (
    <Page title="Overview" aside={ranges}>
      <Loaded from={overview}>
        {(data) => (
          <>
            <Tiles {...data} />
            {data.pauses.length > 0 && <Pauses {...data} />}
            <Chart buckets={data.buckets} />
            <div class="split">
              <Latest />
              <Nodes {...data} />
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Tiles({ unfinished, failingDeliveries }: Overview): JSX.Element {
  const tasks = (state: string): string => href(['tasks'], { state });
  const tiles: [string, number, string, Tone, string?][] = [
    ['Queued', unfinished.queued, 'waiting for their turn', 'plain'],
    ['Running', unfinished.running, 'on a live node', 'busy'],
    ['Sleeping', unfinished.sleeping, 'on a timer, call, signal or approval', 'accent'],
    ['Asking', unfinished.asking, 'waiting for an answer', 'warning', tasks('asking')],
    ['Paused', unfinished.paused, 'until resumed', 'warning', tasks('paused')],
    ['Failing deliveries', failingDeliveries, 'webhooks, Kafka, cancels', 'bad', href(['deliveries'])],
  ];
  return (
    <div class="tiles">
      {tiles.map(([name, value, meaning, tone, link]) => (
        <div key={name} class={`panel tile ${value > 0 ? tone : 'plain'}`}>
          {link ? <a href={link}>{name}</a> : <span>{name}</span>}
          <strong>{count(value)}</strong>
          <small>{meaning}</small>
        </div>
      ))}
    </div>
  );
}

function Pauses({ pauses }: Overview): JSX.Element {
  return (
    <Panel title="Paused tasks" tone="warning" aside={<a href={href(['failures'], { state: 'paused' })}>By cause</a>}>
      <Table name="pauses" columns={['Why the newest paused', 'Agent', 'Tasks']}>
        {pauses.map(({ agent, tasks, newest, why }) => (
          <tr key={newest}>
            <td>
              <a href={href(['tasks', newest])}>Paused {why}</a>
            </td>
            <td>{agent}</td>
            <td>
              <a href={href(['tasks'], { agent, state: 'paused' })}>{count(tasks)}</a>
            </td>
          </tr>
        ))}
      </Table>
    </Panel>
  );
}

function Latest(): JSX.Element {
  return (
    <Panel title="Latest tasks" aside={<a href={href(['tasks'])}>All tasks</a>}>
      <TaskList input={{ limit: 8 }} empty={<NoTasks />} />
    </Panel>
  );
}

function Nodes({ nodes, now }: Overview): JSX.Element {
  return (
    <Panel title="Live nodes">
      {nodes.length === 0 ? (
        <Empty title="No node is alive">Tasks wait until a server runs on this store.</Empty>
      ) : (
        <Table name="nodes" columns={['Node', 'Lease left', 'Tasks']}>
          {nodes.map(({ id, expiresAt, tasks }) => (
            <tr key={id}>
              <td class="mono" title={id}>
                {shortId(id)}
              </td>
              <td class="muted">{duration(expiresAt - now)}</td>
              <td>{count(tasks)}</td>
            </tr>
          ))}
        </Table>
      )}
    </Panel>
  );
}
