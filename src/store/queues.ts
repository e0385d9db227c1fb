/**
 * The order in which tasks are claimed. Each owner has a queue for each agent, in the order that its tasks came due. The
 * queues are served in turn. A claim hops along an index from one to the next, after the one that its node served last,
 * so it reads nothing of a queue's backlog, and nothing of an owner whose tasks all sleep.
 *
 * A task that is due when it is written joins its queue at once. Any other that has a due time is a timer, in an index
 * by time. That includes what format 1 left, and what a lost lease gave back. A claim takes, in this order:
 *
 * 1. one suspected poison task, if it may;
 * 2. queued tasks, in turn. They are due whatever the clock says;
 * 3. timers that have come due, the earliest first.
 *
 * So a timer that finds a free slot costs no further write. When tasks have to wait, `runtime/scheduler.ts` moves the
 * timers that are due into their queues.
 */
import type { Eligibility } from './contract.js';
import { toColumn } from './rows.js';

/** The queues of an agent whose column `owner` is `from` or higher. */
export interface QueueRange {
  agent: string;
  from: string;
}

/** The ranges in which to look for the next queue, in order. The last comes round to the agent that was served last. */
export function rangesInTurn({ agents, after }: Pick<Eligibility, 'agents' | 'after'>): QueueRange[] {
  const whole = agents.map((agent) => ({ agent, from: '' }));
  const next = after ? agents.indexOf(after.agent) + 1 : 0;
  if (!after || next === 0) return whole;
  const rest = { agent: after.agent, from: justAbove(toColumn(after.owner)) };
  return [rest, ...whole.slice(next), ...whole.slice(0, next)];
}

/** The lowest text that is above a column's value. A column holds no NUL. */
export function justAbove(column: string): string {
  return `${column}\x01`;
}
