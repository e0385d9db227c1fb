/** Passes the turn on in each context whose queue has changed. `store/context-queues.ts` has the states. */
import { agentMessage } from '../protocol/messages.js';
import { interruptedTasks, pendingTurns, type PendingTurn, type QueueName } from '../store/context-queries.js';
import type { Store, TaskRecord } from '../store/contract.js';
import { PollTimer } from '../util/poll-timer.js';
import type { Writer } from './commit-feed.js';
import type { RuntimeServices } from './services.js';

const BATCH_SIZE = 500;

export class ContextQueues {
  private readonly timer: PollTimer;

  constructor(private readonly services: RuntimeServices) {
    this.timer = new PollTimer(services.clock, () => this.poll(), services.logger);
  }

  get idle(): boolean {
    return !this.timer.working;
  }

  start(): void {
    const { feed, agents } = this.services;
    feed.observe({
      written: ({ task }) => task.turn?.pending && this.check(),
      storeChanged: (work) => work.includes('tasks') && agents.anyPerContext && this.check(),
    });
    this.check();
  }

  /** Call it after each heartbeat, for the marks that a node which has died, or code that is gone, left behind. */
  check(): void {
    this.timer.now();
  }

  async stop(): Promise<void> {
    this.timer.stop();
    await this.timer.working;
  }

  private async poll(): Promise<void> {
    if (await advanceQueues(this.services.store, this.services.feed)) this.check();
  }
}

/** Call it before deleting tasks that have ended, whose marks would otherwise go with them and leave a queue stuck. */
export async function passTurnsOn(store: Store, writer: Writer, ended: TaskRecord[]): Promise<void> {
  for (const { id, turn } of ended)
    while (turn && (await store.get(id))?.turn?.pending) await advanceQueues(store, writer);
}

/** Deals with one batch of marked tasks, and says whether there were any. Any process may do it, at any time. */
async function advanceQueues(store: Store, writer: Writer): Promise<boolean> {
  const marked = await pendingTurns(store.dialect, BATCH_SIZE);
  const given = new Map<string, Promise<boolean>>();
  function giveTurn(id: string): Promise<boolean> {
    // A task that was deleted meanwhile leaves no mark, so the one that led to it must stay.
    const done =
      given.get(id) ??
      writer.write(id, { kind: 'turn' }).then((result) => !('refused' in result && result.refused === 'missing'));
    given.set(id, done);
    return done;
  }
  // One pass cancels for all of a queue's marks, or a burst of messages would cost its square.
  const interrupted = new Map<string, Promise<void>>();
  function interrupt(queue: QueueName): Promise<void> {
    const key = JSON.stringify(queue);
    const done = interrupted.get(key) ?? cancelEarlier(store, writer, queue);
    interrupted.set(key, done);
    return done;
  }
  async function advance({ id, next, context, agent, owner, ...seen }: PendingTurn): Promise<void> {
    if (seen.pending === 'interrupt') await interrupt({ context, agent, owner });
    // A task's mark is cleared by the write that gives it the turn.
    else if (next !== null && (!(await giveTurn(next)) || next === id)) return;
    await writer.write(id, { kind: 'turn', seen });
  }
  await Promise.all(marked.map(advance));
  return marked.length > 0;
}

async function cancelEarlier(store: Store, writer: Writer, queue: QueueName): Promise<void> {
  async function cancel(id: string): Promise<void> {
    const task = await store.get(id);
    if (!task) return;
    const message = agentMessage(task, [{ text: 'A later message interrupted this task.' }]);
    await writer.write(id, { kind: 'end', entries: [{ type: 'ended', state: 'TASK_STATE_CANCELED', message }] });
  }
  for (let full = true; full;) {
    const earlier = await interruptedTasks(store.dialect, queue, BATCH_SIZE);
    await Promise.all(earlier.map(cancel));
    full = earlier.length === BATCH_SIZE;
  }
}
