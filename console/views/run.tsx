import type { JSX } from 'preact';
import type { Arrow, RunDiagram } from '../../src/admin/api.js';
import { describeTotal } from '../../src/timeline/tokens.js';
import { FINISHED_INTERVAL_MS, usePoll } from '../data/poll.js';
import { api } from '../data/request.js';
import { countOf, dateTime, duration, shortId } from '../format.js';
import { href, replace, useRoute } from '../router.js';
import { State, type Tone } from '../ui/inline.js';
import { Inspector } from '../ui/inspector.js';
import { Facts, Loaded, Page, Panel } from '../ui/page.js';
import { TaskTable } from '../ui/task-table.js';
import { VirtualList } from '../ui/virtual-list.js';

/** Responses are dashed, as is usual in a sequence diagram. */
const STYLES: Record<Arrow['type'], [Tone, 'solid' | 'dashed']> = {
  task_submit: ['busy', 'solid'],
  task_ack: ['plain', 'dashed'],
  task_status: ['plain', 'dashed'],
  task_result: ['good', 'dashed'],
  task_reject: ['bad', 'dashed'],
  timeout: ['bad', 'solid'],
  retry: ['warning', 'solid'],
  reroute: ['accent', 'solid'],
  wait: ['accent', 'dashed'],
  arrival: ['warning', 'solid'],
};

export function RunView({ id }: { id: string }): JSX.Element {
  const run = usePoll<RunDiagram>(api(['runs', id]), ({ finished }) => (finished ? FINISHED_INTERVAL_MS : 1000));
  const above = (
    <>
      <a href={href(['tasks'])}>Tasks</a> / <span class="mono">{id}</span>
    </>
  );
  const first = run.data?.tasks[0];
  return (
    <Page
      title={first ? `A run of ${first.agent}` : 'Run'}
      above={above}
      aside={run.data && <State state={run.data.state} />}
    >
      <Loaded from={run}>
        {(data) => (
          <>
            {data.usage && (
              <section class="summary" aria-label="Summary">
                <Facts of={{ [data.moreTasks ? 'Usage of the tasks shown' : 'Usage']: describeTotal(data.usage) }} />
              </section>
            )}
            <Diagram id={id} run={data} />
            <Panel title="Its tasks in this store">
              <TaskTable tasks={data.tasks} />
              {data.moreTasks && <p class="body muted">Its later tasks are left out, here and in the diagram.</p>}
            </Panel>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Diagram({ id, run: { parties, arrows, more, finished } }: { id: string; run: RunDiagram }): JSX.Element {
  const { query } = useRoute();
  const selected = arrows.findIndex((each) => each.id === query.arrow);
  const arrow = arrows[selected];
  const select = (next?: Arrow): void => replace(href(['runs', id], { arrow: next?.id }));
  const start = arrows[0]?.at ?? 0;

  const head = (
    <div class="parties">
      {parties.map((party) => (
        <span key={party} title={party}>
          {party}
        </span>
      ))}
    </div>
  );
  const hint = `${countOf(arrows.length, 'arrow')}. Choose one to see its payload.`;
  return (
    <div class="split" style={{ '--parties': parties.length }}>
      <Panel title="Sequence" aside={<span class="muted">{hint}</span>}>
        <div class="diagram">
          <VirtualList
            label="Arrows"
            items={arrows}
            rowHeight={34}
            selected={selected}
            select={select}
            head={head}
            follows={!finished}
          >
            {(each) => <ArrowRow arrow={each} parties={parties} start={start} />}
          </VirtualList>
        </div>
        {more > 0 && (
          <p class="body muted">
            And {countOf(more, 'more arrow')}. <code>baton log</code> prints them all.
          </p>
        )}
      </Panel>
      {arrow && (
        <Inspector title="Payload" path={api(['runs', id, 'arrows', arrow.id])} close={() => select()}>
          <Facts
            of={{
              From: arrow.from,
              To: arrow.to,
              At: dateTime(arrow.at),
              Task: (
                <a class="mono" href={href(['tasks', arrow.taskId])}>
                  {shortId(arrow.taskId)}
                </a>
              ),
            }}
          />
        </Inspector>
      )}
    </div>
  );
}

function ArrowRow({ arrow, parties, start }: { arrow: Arrow; parties: string[]; start: number }): JSX.Element {
  const from = parties.indexOf(arrow.from);
  const to = parties.indexOf(arrow.to);
  const [tone, stroke] = STYLES[arrow.type];
  const direction = from === to ? 'self' : from < to ? 'right' : 'left';
  return (
    <div class="arrow-row">
      <span class="muted">{duration(arrow.at - start)}</span>
      <div class="lifelines">
        <div
          class={`arrow ${direction} ${stroke} ${arrow.failed ? 'bad' : tone}`}
          style={{ '--first': Math.min(from, to), '--columns': Math.abs(to - from) }}
          title={arrow.gist}
        >
          <span class="visually-hidden">{`${arrow.from} to ${arrow.to}: `}</span>
          <p>
            <strong>{arrow.verb}</strong> {arrow.gist}
          </p>
        </div>
      </div>
    </div>
  );
}
