import type { ScheduleSummary, TaskSummary } from '../../admin/operations/index.js';
import { oneLine } from '../terminal/screen.js';
import { columns } from './text.js';

const HEADER = ['AGENT', 'SCHEDULE', 'CRON', 'TIME ZONE', 'LAST', 'STATE', 'TASK', 'NEXT', 'NOTE'];

const toSeconds = (time: string): string => time.replace(/\.\d+Z$/, 'Z');

export function scheduleTable(schedules: ScheduleSummary[], { header }: { header: boolean }): string {
  const rows = schedules.map(({ agent, id, cron, timezone, last, skipped, nextAt, noLiveNode }) => [
    agent,
    id,
    cron,
    timezone,
    last ? toSeconds(last.at) : 'never',
    last?.state ?? '',
    last?.taskId ?? '',
    toSeconds(nextAt),
    [noLiveNode && 'no live node', skipped && `skipped ${toSeconds(skipped.at)} (${skipped.reason})`]
      .filter(Boolean)
      .join(', '),
  ]);
  return columns([HEADER, ...rows])
    .slice(header ? 0 : 1)
    .join('');
}

export function firedText({ id, agent, noLiveNode }: TaskSummary): string {
  const waits = noLiveNode ? ` It waits until a node serves "${oneLine(agent)}".` : '';
  return `Fired, as the task ${id}.${waits}\n`;
}
