import { setTimeout as delay, setImmediate as nextTurn } from 'node:timers/promises';
import type { Agent } from '../agent/api/define.js';
import { reviveError } from '../agent/replay/stored-errors.js';
import { replyOf } from '../client/reply.js';
import { startNode, type Node } from '../node/index.js';
import { readParts, toParts, type Content } from '../protocol/content.js';
import { check } from '../protocol/fields.js';
import { sendMessageRequest } from '../protocol/schemas.js';
import { isSettled, stateName } from '../protocol/states.js';
import type { Message } from '../protocol/types.js';
import type { Access } from '../runtime/index.js';
import type { Store } from '../store/contract.js';
import { openStore } from '../store/index.js';
import { toMilliseconds } from '../util/duration.js';
import { newId } from '../util/ids.js';
import type { FakeClock } from './fake-clock.js';
import { sharedNameInspector } from './shared-names.js';
import type { TestLogger } from './test-logger.js';
import type { TestResult } from './types.js';
import { trackStoreCalls } from './tracked-store.js';

/** After this many turns of the event loop, a step is probably waiting for real I/O, so the harness polls slowly. */
const MAX_BUSY_TURNS = 50;

type MessageFields = Partial<Pick<Message, 'taskId' | 'contextId' | 'metadata'>>;

/** Drives a real node and an in-memory store, one message at a time. */
export class TestHarness {
  private constructor(
    private readonly store: Store,
    private readonly storeBusy: () => boolean,
    private readonly node: Node,
    private readonly clock: FakeClock,
    private readonly logger: TestLogger,
  ) {}

  static async open(agent: Agent, clock: FakeClock, logger: TestLogger, replayAlways: boolean): Promise<TestHarness> {
    const { store, busy } = trackStoreCalls(await openStore(':memory:', { now: () => clock.now() }));
    const node = await startNode({
      store,
      agents: [agent],
      logger,
      clock,
      replayAlways,
      inspectStep: sharedNameInspector(logger),
    });
    return new TestHarness(store, busy, node, clock, logger);
  }

  async send(access: Access, content: Content, fields: MessageFields, skipTimers: boolean): Promise<TestResult> {
    const message = { ...fields, messageId: newId(), role: 'ROLE_USER', parts: toParts(content) };
    this.logger.lastThrown = undefined;
    const sent = await this.node.runtime
      .send(access, check(sendMessageRequest, { message }))
      .catch((error: unknown) => {
        // A test should see the error that `reply` threw, not the neutral one that a caller gets.
        throw this.logger.lastThrown ?? error;
      });
    if ('message' in sent) return replyResult(sent.message);

    const { id } = sent.follower.record;
    sent.follower.close();
    do await this.untilIdle();
    while (skipTimers && !(await this.hasSettled(id)) && this.clock.fireNext(Infinity));
    return this.resultOf(access, id);
  }

  async close(): Promise<void> {
    await this.node.stop(0);
    await this.store.close();
  }

  private async hasSettled(id: string): Promise<boolean> {
    const state = (await this.store.get(id))?.state;
    return !state || isSettled(state);
  }

  private async untilIdle(): Promise<void> {
    for (let turns = 0; turns === 0 || !this.node.isIdle() || this.storeBusy(); turns++)
      await (turns < MAX_BUSY_TURNS ? nextTurn() : delay(1));
  }

  private async resultOf(access: Access, id: string): Promise<TestResult> {
    const task = await this.node.runtime.get(access, id);
    const { contextId, status, artifacts = [] } = task;
    const log = (await this.store.read(id, { types: ['working', 'cause'] })).map(({ entry }) => entry);
    const cause = log.find((entry) => entry.type === 'cause');
    return {
      ...replyOf({ task }),
      state: stateName(status.state) as TestResult['state'],
      contextId,
      artifacts: Object.fromEntries(artifacts.map(({ name = '', parts }) => [name, readParts(parts)])),
      progress: log.flatMap((entry) =>
        entry.type === 'working' && entry.message ? readParts(entry.message.parts).text : [],
      ),
      error: cause && reviveError(cause.error),
      answer: (content) => this.send(access, content, { taskId: id }, true),
      cancel: async () => {
        await this.node.runtime.cancel(access, id);
        return this.resultOf(access, id);
      },
      after: async (duration) => {
        const limit = this.clock.now() + toMilliseconds(duration, 'The time to move on');
        while (this.clock.fireNext(limit)) await this.untilIdle();
        return this.resultOf(access, id);
      },
    };
  }
}

function replyResult(message: Message): TestResult {
  const noTask = (): Promise<never> => Promise.reject(new Error('The agent replied at once, so there is no task.'));
  return {
    ...replyOf({ message }),
    state: 'replied',
    contextId: message.contextId ?? '',
    artifacts: {},
    progress: [],
    error: undefined,
    answer: noTask,
    cancel: noTask,
    after: noTask,
  };
}
