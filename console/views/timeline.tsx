import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { LogRow, TaskDetail } from '../../src/admin/api.js';
import { isTerminal } from '../../src/protocol/states.js';
import { useLog } from '../data/log.js';
import { api } from '../data/request.js';
import { countOf, dateTime, duration } from '../format.js';
import { href, replace, useRoute } from '../router.js';
import type { Tone } from '../ui/inline.js';
import { Inspector } from '../ui/inspector.js';
import { Facts, Loading, Panel, Problem } from '../ui/page.js';
import { endOf } from '../ui/task-table.js';
import { VirtualList } from '../ui/virtual-list.js';
import { foldChunks, runningSpans, spansOf, type Span } from './spans.js';

const TONES: Record<LogRow['kind'], Tone> = {
  status: 'plain',
  step: 'busy',
  attempt: 'bad',
  sleep: 'accent',
  question: 'warning',
  answer: 'warning',
  wait: 'accent',
  arrival: 'warning',
  artifact: 'good',
  chunk: 'good',
  call: 'busy',
  pause: 'warning',
  crash: 'bad',
  cause: 'bad',
  note: 'plain',
};

export function Timeline({ task }: { task: TaskDetail }): JSX.Element {
  const { rows, problem } = useLog(task.id, task.seq);
  const logged = useMemo(() => foldChunks(spansOf(rows, task.runningSteps)), [rows, task.runningSteps]);
  const spans = logged.concat(runningSpans(task.runningSteps));
  const { entry } = useRoute().query;
  const selected = entry === undefined ? -1 : spans.findIndex((span) => span.row.seq === Number(entry));
  const row = entry === undefined ? undefined : rows.find(({ seq }) => seq === Number(entry));
  const select = (seq?: number): void => replace(href(['tasks', task.id], { entry: seq }));
  const scale = { start: task.createdAt, end: Math.max(endOf(task), task.createdAt + 1) };

  const head = (
    <div class="entry">
      <span>At</span>
      <span>Entry</span>
      <span class="track cluster apart">
        <span>0</span>
        <span>{duration(scale.end - scale.start)}</span>
      </span>
      <span>Took</span>
    </div>
  );
  return (
    <div class="split">
      <Panel title="Timeline" aside={<span class="muted">{countOf(task.seq, 'entry', 'entries')}</span>}>
        <Problem>{problem}</Problem>
        {rows.length === 0 ? (
          <Loading />
        ) : (
          <VirtualList
            label="Entries of the log"
            items={spans}
            rowHeight={30}
            selected={selected}
            select={(span) => select(span.row.seq)}
            head={head}
            follows={!isTerminal(task.state)}
          >
            {(span) => <Entry span={span} {...scale} />}
          </VirtualList>
        )}
      </Panel>
      {row && (
        <Inspector
          title={`Entry ${row.seq}`}
          path={api(['tasks', task.id, 'log', String(row.seq)])}
          close={() => select()}
        >
          <Facts of={{ What: row.title, Stored: dateTime(row.at) }} />
        </Inspector>
      )}
    </div>
  );
}

function Entry({ span: { row, from, to }, start, end }: { span: Span; start: number; end: number }): JSX.Element {
  const place = (time: number): number => Math.min(1, Math.max(0, (time - start) / (end - start))) * 100;
  const bar = (left: number, right: number): Record<string, string> => ({
    left: `${place(left)}%`,
    width: `${place(right) - place(left)}%`,
  });
  const retryAt = row.kind === 'attempt' || row.kind === 'call' ? row.until : undefined;
  return (
    <div class={`entry ${row.failed ? 'bad' : retryAt === undefined ? TONES[row.kind] : 'warning'}`}>
      <span class="muted">{duration(row.at - start)}</span>
      <span class="what">
        <strong>{row.title}</strong> <span class="muted">{row.gist}</span>
      </span>
      <span class="track">
        {retryAt !== undefined && <i class="back-off" style={bar(row.at, retryAt)} />}
        <i class={to === undefined ? 'instant' : undefined} style={bar(from, to ?? from)} />
      </span>
      <span>{to !== undefined && duration(Math.min(to, end) - from)}</span>
    </div>
  );
}
