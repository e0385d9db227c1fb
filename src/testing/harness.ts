import { checkAgent, type Agent } from '../agent/api/define.js';
import { reviveError } from '../agent/replay/stored-errors.js';
import { replyOf } from '../client/reply.js';
import { readParts, toParts, type Content } from '../protocol/content.js';
import { check } from '../protocol/fields.js';
import { sendMessageRequest } from '../protocol/schemas.js';
import { isSettled, isTerminal, stateName } from '../protocol/states.js';
import type { Message } from '../protocol/types.js';
import { latestVersions } from '../runtime/agent-registry.js';
import type { TaskRecord } from '../store/contract.js';
import type { Caller, PausedEntry } from '../store/entries.js';
import { PAUSED_STATUS } from '../store/pauses.js';
import { toMilliseconds } from '../util/duration.js';
import { newId } from '../util/ids.js';
import { SetupError } from '../util/setup-error.js';
import type { FakeClock } from './fake-clock.js';
import type { TestLogger } from './test-logger.js';
import type { TestNode } from './test-node.js';
import type { TestResult } from './types.js';

type MessageFields = Partial<Pick<Message, 'taskId' | 'contextId' | 'metadata'>>;

/** Drives a node and its fake clock, one message at a time. */
export class TestHarness {
  constructor(
    /** The highest version of the agent under test, which takes the messages. */
    private agent: Agent,
    private readonly node: TestNode,
    private readonly clock: FakeClock,
    private readonly logger: TestLogger,
  ) {}

  async send(caller: Caller, content: Content, fields: MessageFields, skipTimers: boolean): Promise<TestResult> {
    const message = { ...fields, messageId: newId(), role: 'ROLE_USER', parts: toParts(content) };
    const runtime = await this.node.runtime();
    this.logger.lastThrown = undefined;
    const sent = await runtime
      .send({ agent: this.agent, caller }, check(sendMessageRequest, { message }))
      .catch((error: unknown) => {
        // A test should see the error that `reply` threw, not the neutral one that a caller gets.
        throw this.logger.lastThrown ?? error;
      });
    if ('message' in sent) return replyResult(sent.message);

    const { id } = sent.follower.record;
    sent.follower.close();
    do await this.node.untilIdle();
    while (skipTimers && (await this.waitsForTime(id)) && this.clock.fireNext(Infinity));
    return this.resultOf(caller, id);
  }

  async deploy(agents: Agent[]): Promise<void> {
    for (const agent of agents) checkAgent(agent);
    const { name } = this.agent;
    const highest = latestVersions(agents).find((agent) => agent.name === name);
    if (!highest) throw new SetupError(`deploy() needs a definition of "${name}", the agent under test.`);
    this.agent = highest;
    await this.node.restart(agents);
    await this.node.untilIdle();
  }

  close(): Promise<void> {
    return this.node.close();
  }

  /** Time does not help a task that waits for a deploy. Skipping it would only bring the task's deadline. */
  private async waitsForTime(id: string): Promise<boolean> {
    const run = await this.node.store.correlated(id);
    const state = run.find((task) => task.id === id)?.state;
    return !!state && !isSettled(state) && !run.some((task) => task.pause !== null || this.lacksCode(task));
  }

  private lacksCode(task: TaskRecord): boolean {
    return !isTerminal(task.state) && this.node.isTooOldFor(task);
  }

  private async resultOf(caller: Caller, id: string): Promise<TestResult> {
    const task = await (await this.node.runtime()).get({ agent: this.agent, caller }, id);
    const { contextId, status, artifacts = [] } = task;
    const log = (await this.node.store.read(id, { types: ['working', 'cause'] })).map(({ entry }) => entry);
    const run = isTerminal(status.state) ? [] : await this.node.store.correlated(id);
    for (const { agent, version } of run.filter((each) => this.lacksCode(each))) {
      this.logger.warn({}, `A task of "${agent}" waits for version ${version} or higher, which is not deployed.`);
    }
    const pause = await this.pauseOf(run);
    const error = (pause?.entry ?? log.find((entry) => entry.type === 'cause'))?.error;
    return {
      ...replyOf({ task }),
      state: stateName(status.state) as TestResult['state'],
      contextId,
      artifacts: Object.fromEntries(artifacts.map(({ name = '', parts }) => [name, readParts(parts)])),
      progress: log
        .flatMap((entry) => (entry.type === 'working' && entry.message ? readParts(entry.message.parts).text : []))
        .filter((text) => text !== PAUSED_STATUS),
      tags: { ...(await this.node.store.get(id))?.tags },
      error: error && reviveError(error),
      paused: pause && {
        agent: pause.agent,
        cause: pause.entry.cause as 'mismatch' | 'error',
        reason: pause.entry.reason,
      },
      answer: (content) => this.send(caller, content, { taskId: id }, true),
      cancel: async () => {
        await (await this.node.runtime()).cancel({ agent: this.agent, caller }, id);
        return this.resultOf(caller, id);
      },
      after: async (duration) => {
        const limit = this.clock.now() + toMilliseconds(duration, 'The time to move on');
        while (this.clock.fireNext(limit)) await this.node.untilIdle();
        return this.resultOf(caller, id);
      },
    };
  }

  /** Finds the first paused task of a run, and the entry that paused it. */
  private async pauseOf(run: TaskRecord[]): Promise<{ agent: string; entry: PausedEntry } | undefined> {
    const task = run.find(({ pause }) => pause);
    if (!task) return undefined;
    const { entry } = (await this.node.store.read(task.id, { types: ['paused'] })).at(-1) ?? {};
    return entry?.type === 'paused' ? { agent: task.agent, entry } : undefined;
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
    tags: {},
    error: undefined,
    paused: undefined,
    answer: noTask,
    cancel: noTask,
    after: noTask,
  };
}
