import { TimedOut } from '../../api/outcomes.js';
import type { Host } from '../../replay/host.js';
import type { Replayer } from '../../replay/replayer.js';
import { storeError } from '../../replay/stored-errors.js';

/** The waits of the operations that someone outside the task finishes. Whichever is first in the log wins. */
export class Timeouts {
  private readonly cancels = new Map<string, () => void>();

  constructor(
    private readonly host: Host,
    private readonly replayer: Replayer,
  ) {}

  /** Waits for the operation, and fails it with `TimedOut` at `until`. */
  start(op: string, until: number | undefined, message: string): void {
    const timeOut = (): Promise<void> =>
      this.host.append([{ type: 'result', op, error: storeError(new TimedOut(message)) }], {
        stillWanted: () => this.cancels.has(op),
      });
    this.cancels.set(
      op,
      this.replayer.wait(until ?? Infinity, () => this.replayer.work(timeOut)),
    );
  }

  end(op: string): void {
    this.cancels.get(op)?.();
    this.cancels.delete(op);
  }
}
