import { setTimeout as delay, setImmediate as nextTurn } from 'node:timers/promises';
import type { Agent } from '../agent/api/define.js';
import { startNode, type Node } from '../node/index.js';
import type { Runtime } from '../runtime/index.js';
import type { RuntimeServices } from '../runtime/services.js';
import type { Store, TaskRecord } from '../store/contract.js';
import { openStore } from '../store/index.js';
import type { Clock } from '../util/clock.js';
import type { Logger } from '../util/logger.js';
import { sharedNameInspector } from './shared-names.js';
import { TEST_SERVER_URL } from './signals.js';
import { trackStoreCalls } from './tracked-store.js';

/** After this many turns of the event loop, a step is probably waiting for real I/O, so the harness polls slowly. */
const MAX_BUSY_TURNS = 50;

export interface TestNodeOptions {
  clock: Clock;
  logger: Logger;
  taskLogger?: Logger;
  replayAlways: boolean;
}

/** A store in memory, and a real node on it that can be replaced by one with other code. */
export class TestNode {
  private node!: Node;
  /** Settles when the last restart has. */
  private started: Promise<void> = Promise.resolve();
  private restarts = 0;

  private constructor(
    readonly store: Store,
    private readonly storeBusy: () => boolean,
    private readonly options: TestNodeOptions,
  ) {}

  static async open(agent: Agent, options: TestNodeOptions): Promise<TestNode> {
    const { store, busy } = trackStoreCalls(await openStore(':memory:', { now: () => options.clock.now() }));
    const opened = new TestNode(store, busy, options);
    await opened.start([agent]);
    return opened;
  }

  async runtime(): Promise<Runtime> {
    await this.started;
    return this.node.runtime;
  }

  async services(): Promise<RuntimeServices> {
    await this.started;
    return this.node.services;
  }

  /** Whether the node has the task's agent only in versions that are older than the task. */
  isTooOldFor(task: TaskRecord): boolean {
    const { agents } = this.node.services;
    return agents.names.includes(task.agent) && !agents.forTask(task);
  }

  restart(agents: Agent[]): Promise<void> {
    this.restarts++;
    this.started = this.started
      .then(() => this.node.stop(0))
      .then(() => this.start(agents))
      .finally(() => this.restarts--);
    return this.started;
  }

  async untilIdle(): Promise<void> {
    for (let turns = 0; turns === 0 || this.restarts > 0 || !this.node.isIdle() || this.storeBusy(); turns++)
      await (turns < MAX_BUSY_TURNS ? nextTurn() : delay(1));
  }

  async close(): Promise<void> {
    await this.started;
    await this.node.stop(0);
    await this.store.close();
  }

  private async start(agents: Agent[]): Promise<void> {
    const inspectStep = sharedNameInspector(this.options.logger);
    this.node = await startNode({
      ...this.options,
      store: this.store,
      agents,
      inspectStep,
      serverUrl: TEST_SERVER_URL,
    });
  }
}
