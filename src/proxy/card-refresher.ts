import type { AgentCard } from '../protocol/card.js';
import { readAgentCard } from './agent-card.js';
import type { ProxyOptions } from './options.js';

const REFRESH_MS = 60_000;
const UNREAD_REFRESH_MS = 1000;

interface Listener {
  read(card: Partial<AgentCard>): Promise<void>;
  /** Hears of the first failure in a row, whether of a read or of `read`. */
  failed(error: Error): void;
}

/** Reads the agent's card again and again, from the first replica that answers. */
export class CardRefresher {
  private readonly stopped = new AbortController();
  private timer: NodeJS.Timeout | undefined;
  private running = Promise.resolve();
  private failing: boolean;

  /** `everRead` says whether this process has had the card from the agent. Until it has, it asks more often. */
  constructor(
    private readonly options: ProxyOptions,
    private everRead: boolean,
    private readonly listener: Listener,
  ) {
    this.failing = !everRead;
    this.schedule();
  }

  async stop(): Promise<void> {
    this.stopped.abort();
    clearTimeout(this.timer);
    await this.running;
  }

  private schedule(): void {
    const wait = this.everRead ? REFRESH_MS : UNREAD_REFRESH_MS;
    this.timer = setTimeout(() => void (this.running = this.refresh()), wait).unref();
  }

  private async refresh(): Promise<void> {
    const { signal } = this.stopped;
    try {
      const card = await this.readAny();
      this.everRead = true;
      await this.listener.read(card);
      this.failing = false;
    } catch (error) {
      if (!this.failing && !signal.aborted) this.listener.failed(error as Error);
      this.failing = true;
    }
    if (!signal.aborted) this.schedule();
  }

  /** The order is fixed, so that the card does not go back and forth while replicas are upgraded. */
  private async readAny(): Promise<Partial<AgentCard>> {
    let failure: unknown;
    for (const replica of this.options.replicas) {
      try {
        return await readAgentCard(replica, this.options, this.stopped.signal);
      } catch (error) {
        failure ??= error;
      }
    }
    throw failure;
  }
}
