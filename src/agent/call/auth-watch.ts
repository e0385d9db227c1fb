/** An agent that needs credentials may get them outside A2A, and go on with no answer. Only polling can show that. */
import { CallFailed } from '../../client/failure.js';
import { statusKey } from '../../client/follow/catch-up.js';
import type { Peer } from '../../client/transports/transport.js';
import type { Task } from '../../protocol/types.js';
import type { Operations } from '../operations/operations.js';
import type { Callee } from './callee.js';

/** The interval is a share of the wait so far, within these bounds. */
const POLL = { share: 1 / 10, minMs: 1000, maxMs: 10 * 60_000 };

interface Watched {
  /** The key of our own question, and the promise of its answer. */
  op: string;
  answer: Promise<unknown>;
  callee: Callee;
  task: Task;
  since: number;
}

/** Withdraws our question once the callee's task has moved on. Nothing is logged, so each execution begins with a poll. */
export function withdrawWhenMovedOn(operations: Operations, { op, answer, callee, task, since }: Watched): void {
  const { host, replayer, gate, questions } = operations;
  const isOpen = (): boolean => replayer.isPending(op) && !gate.blocked;
  let cancelWait: (() => void) | undefined;

  async function hasMovedOn(): Promise<boolean> {
    try {
      const peer = (await host.reach(callee)) as Peer;
      const { status } = await peer.get({ id: task.id, historyLength: 0 }, host.closing);
      return statusKey(status) !== statusKey(task.status);
    } catch (error) {
      return error instanceof CallFailed && error.reason === 'TASK_NOT_FOUND';
    }
  }

  async function poll(): Promise<void> {
    const movedOn = await hasMovedOn();
    if (!isOpen()) return;
    const { now } = operations;
    const wait = Math.min(Math.max((now - since) * POLL.share, POLL.minMs), POLL.maxMs);
    if (movedOn) questions.awaitAnswer(op, now);
    else cancelWait = replayer.wait(now + Math.ceil(wait), () => replayer.work(poll));
  }

  if (isOpen()) replayer.work(poll);
  const stop = (): void => cancelWait?.();
  answer.then(stop, stop);
}
