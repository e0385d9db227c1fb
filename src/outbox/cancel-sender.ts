import type { CancelTarget } from '../agent/call/callee.js';
import type { Runtime } from '../runtime/runtime.js';
import type { RuntimeServices } from '../runtime/services.js';
import type { Delivery, Sender } from './sender.js';

/** Cancels the tasks that a task opened with other agents and no longer waits for. */
export class CancelSender implements Sender {
  readonly concurrency = 16;

  constructor(
    private readonly services: Pick<RuntimeServices, 'peers' | 'logger'>,
    private readonly runtime: Runtime,
  ) {}

  async deliver({ claimed: { task, entry }, signal }: Delivery): Promise<'drop'> {
    const { taskId, url, ...callee } = entry.target as CancelTarget;
    if (url === undefined) {
      await this.runtime.cancelAny(taskId);
      return 'drop';
    }
    const { peers, logger } = this.services;
    const refusal = await peers.cancel({ url, ...callee }, taskId, signal);
    if (refusal)
      logger.warn({ taskId: task.id, receiver: entry.receiver, error: refusal.message }, 'A cancel was refused.');
    return 'drop';
  }
}
