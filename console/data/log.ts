import { useEffect, useState } from 'preact/hooks';
import type { LogRow, MessageView } from '../../src/admin/api.js';
import { poll } from './poll.js';
import { api } from './request.js';

interface Page<Row> {
  rows: Row[];
  through: number;
}

interface Rows<Row> {
  rows: Row[];
  problem?: string;
}

/** Loads a task's log up to the entry numbered `seq`. */
export function useLog(taskId: string, seq: number): Rows<LogRow> {
  return usePages(taskId, 'log', seq);
}

/** Loads a task's messages up to the entry numbered `seq`. */
export function useMessages(taskId: string, seq: number): Rows<MessageView> {
  return usePages(taskId, 'messages', seq);
}

/** A log only grows, so each entry is read only once. */
function usePages<Row>(taskId: string, route: 'log' | 'messages', seq: number): Rows<Row> {
  const [log, setLog] = useState<Page<Row> & Rows<Row>>({ rows: [], through: 0 });
  const behind = log.through < seq;
  useEffect(() => {
    if (!behind) return;
    let { rows, through } = log;
    return poll<Page<Row>>(
      () => api(['tasks', taskId, route], { after: through }),
      (page) => {
        rows = rows.concat(page.rows);
        through = page.through;
        setLog({ rows, through });
        return through < seq ? 0 : 250;
      },
      ({ message }) => setLog({ rows, through, problem: message }),
    );
  }, [taskId, behind]);
  return log;
}
