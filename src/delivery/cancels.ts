import type { OpenCall } from '../agent/callee.js';
import { CallFailed } from '../client/failure.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Courier, Errand } from './courier.js';

/** Cancels the tasks that a task opened with other agents and no longer waits for. */
export class CancelCourier implements Courier {
  readonly width = 16;

  constructor(private readonly runtime: Runtime) {}

  async deliver({ claimed: { task, cursor }, signal }: Errand): Promise<'drop'> {
    const { taskId, url, auth } = cursor.target as OpenCall;
    if (url === undefined) {
      await this.runtime.cancelAny(taskId);
      return 'drop';
    }
    try {
      const peer = await this.runtime.peers.reach(url, auth);
      await peer.cancel(taskId, signal);
    } catch (error) {
      // The agent has had its say. Mostly the task has finished meanwhile.
      if (!(error instanceof CallFailed && error.code !== undefined && error.kind === 'semantic')) throw error;
      if (!/^TASK_NOT_/.test(error.reason)) {
        this.runtime.logger.warn(
          { taskId: task.id, receiver: cursor.lane, error: error.message },
          'A cancel was refused.',
        );
      }
    }
    return 'drop';
  }
}
