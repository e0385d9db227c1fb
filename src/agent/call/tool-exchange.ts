import type { CallFailed } from '../../client/failure.js';
import type { ToolPeer } from '../../mcp/index.js';
import type { Message, Part } from '../../protocol/types.js';
import type { RetryEntry } from '../../store/call-entries.js';
import { digest } from '../../util/ids.js';
import type { CallConnection } from './connection.js';
import { Exchange } from './exchange.js';

/**
 * A call of an MCP tool. Its ack is an open session. A tool has no task to re-attach to, so until it has a result it is
 * called again after each interruption, and a failure counts as an attempt even after the ack.
 */
export class ToolExchange extends Exchange {
  protected hasTimedOut(overdue: boolean): boolean {
    return overdue;
  }

  protected hasTask(): boolean {
    return false;
  }

  protected prepare(connection: CallConnection): void {
    this.awaitAck(connection);
    connection.workUntilClosed();
  }

  protected async run(connection: CallConnection): Promise<void> {
    const tool = (await this.reachCallee()) as ToolPeer;
    if (!connection.isOpen()) return;
    const { log } = this;
    const { op, endpoint, message } = log.submit;
    if (!log.ack) log.write({ type: 'call', event: 'ack', op, endpoint, streamed: true });
    connection.acknowledged();

    const parts = await tool.call(message.parts, {
      signal: connection.signal,
      onProgress: (text) =>
        connection.isOpen() && log.writeStatus({ state: 'TASK_STATE_WORKING', message: this.messageOf([{ text }]) }),
    });
    if (connection.isOpen()) this.complete({ message: this.messageOf(parts) });
  }

  protected nextRetry(error: CallFailed): RetryEntry | undefined {
    return this.nextAttempt(error, this.log.lastRetry);
  }

  /** Wraps a tool's output as an agent's message. Each gets a new id, so that each progress report is logged. */
  private messageOf(parts: Part[]): Message {
    const { submit, statusCount } = this.log;
    return { messageId: digest(JSON.stringify([submit.message.messageId, statusCount])), role: 'ROLE_AGENT', parts };
  }
}
