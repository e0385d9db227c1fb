import { buffer } from 'node:stream/consumers';
import { checkAgent, type Agent } from '../agent/api/define.js';
import { reviveError } from '../agent/replay/stored-errors.js';
import { replyOf } from '../client/reply.js';
import { readParts, toParts, type Content } from '../protocol/content.js';
import { check } from '../protocol/fields.js';
import { sendMessageRequest } from '../protocol/schemas.js';
import { isSettled, isTerminal, stateName } from '../protocol/states.js';
import type { Message, Part } from '../protocol/types.js';
import { latestVersions } from '../runtime/agent-registry.js';
import { OutsideWaits } from '../runtime/outside-waits.js';
import { SCHEDULE_CALLER } from '../runtime/schedules/firing.js';
import { decideApproval } from '../runtime/signals.js';
import type { TaskRecord } from '../store/contract.js';
import type { Caller, PausedEntry } from '../store/entries.js';
import { PAUSED_STATUS } from '../store/pauses.js';
import { toMilliseconds, type Duration } from '../util/duration.js';
import { newId } from '../util/ids.js';
import { SetupError } from '../util/setup-error.js';
import type { FakeClock } from './fake-clock.js';
import { sendTestSignal, signalOf } from './signals.js';
import type { TestLogger } from './test-logger.js';
import type { TestNode } from './test-node.js';
import type { TestApproval, TestResult } from './types.js';

type MessageFields = Partial<Pick<Message, 'taskId' | 'contextId' | 'metadata'>>;

/** A task as a test follows it. `skipTimers` tells a task of `send` from one of `start`. */
interface Followed {
  id: string;
  correlationId: string;
  caller: Caller;
  skipTimers: boolean;
}

/** Drives a node and its fake clock, one message at a time. */
export class TestHarness {
  private readonly waits: OutsideWaits;

  constructor(
    /** The highest version of the agent under test, which takes the messages. */
    private agent: Agent,
    private readonly node: TestNode,
    private readonly clock: FakeClock,
    private readonly logger: TestLogger,
  ) {
    this.waits = new OutsideWaits(node.store);
  }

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

    const { id, correlationId } = sent.follower.record;
    sent.follower.close();
    return this.settle({ id, correlationId, caller, skipTimers });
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

  async after(duration: Duration): Promise<void> {
    const limit = this.clock.now() + toMilliseconds(duration, 'The time to move on');
    await this.node.untilIdle();
    while (this.clock.fireNext(limit)) await this.node.untilIdle();
  }

  async scheduled(schedule: string | undefined): Promise<TestResult[]> {
    await this.node.untilIdle();
    const caller = { id: SCHEDULE_CALLER };
    const { tasks } = await this.node.store.list({ agent: this.agent.name, owner: caller.id, limit: 2 ** 31 });
    return Promise.all(
      tasks
        .filter(({ tags }) => tags?.schedule !== undefined && (schedule === undefined || tags.schedule === schedule))
        .sort((a, b) => a.createdAt - b.createdAt || String(a.tags?.schedule).localeCompare(String(b.tags?.schedule)))
        .map(({ id, correlationId }) => this.resultOf({ id, correlationId, caller, skipTimers: false })),
    );
  }

  async read(part: Part | undefined): Promise<Uint8Array> {
    if (part?.raw !== undefined) return Buffer.from(part.raw, 'base64');
    if (part?.url === undefined) throw new TypeError("read() needs a file part, such as one of a result's files.");
    const file = await (await this.node.services()).files.open(part.url);
    if (file) return buffer(file.read());
    throw new Error('The URL is not that of a file which this test agent has saved and kept. read() fetches nothing.');
  }

  close(): Promise<void> {
    return this.node.close();
  }

  private async settle(followed: Followed): Promise<TestResult> {
    do await this.node.untilIdle();
    while (followed.skipTimers && (await this.waitsForTime(followed)) && this.clock.fireNext(Infinity));
    return this.resultOf(followed);
  }

  /** Time does not help a task that waits for the test, as for a deploy or a signal. It would only bring a timeout. */
  private async waitsForTime({ id, correlationId }: Followed): Promise<boolean> {
    const run = await this.node.store.correlated(correlationId);
    const state = run.find((task) => task.id === id)?.state;
    if (!state || isSettled(state)) return false;
    if (run.some((task) => task.pause !== null || task.turn?.state === 'waiting' || this.lacksCode(task))) return false;
    return (await Promise.all(run.map((task) => this.waits.of(task)))).flat().length === 0;
  }

  private lacksCode(task: TaskRecord): boolean {
    return !isTerminal(task.state) && this.node.isTooOldFor(task);
  }

  private async resultOf(followed: Followed): Promise<TestResult> {
    const { id, correlationId, caller, skipTimers } = followed;
    const task = await (await this.node.runtime()).get({ agent: this.agent, caller }, id);
    const { contextId, status, artifacts = [] } = task;
    const log = (await this.node.store.read(id, { types: ['working', 'cause'] })).map(({ entry }) => entry);
    const run = isTerminal(status.state) ? [] : await this.node.store.correlated(correlationId);
    for (const { agent, version } of run.filter((each) => this.lacksCode(each))) {
      this.logger.warn({}, `A task of "${agent}" waits for version ${version} or higher, which is not deployed.`);
    }
    const pause = await this.pauseOf(run);
    const error = (pause?.entry ?? log.find((entry) => entry.type === 'cause'))?.error;
    const own = run.find((each) => each.id === id);
    const waits = own ? await this.waits.of(own) : [];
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
      receiving: waits.flatMap(({ entry }) => (entry.type === 'receiving' ? entry.name : [])),
      approvals: (await Promise.all(run.map((each) => this.approvalsOf(each, followed)))).flat(),
      signal: async (to, content, options) => {
        await sendTestSignal(await this.node.services(), id, to, signalOf(content, options));
        return this.settle(followed);
      },
      followUp: (content) => this.send(caller, content, { taskId: id, metadata: { inReplyTo: null } }, skipTimers),
      answer: (content) => this.send(caller, content, { taskId: id }, true),
      cancel: async () => {
        await (await this.node.runtime()).cancel({ agent: this.agent, caller }, id);
        return this.resultOf(followed);
      },
      after: async (duration) => {
        await this.after(duration);
        return this.resultOf(followed);
      },
    };
  }

  private async approvalsOf(task: TaskRecord, followed: Followed): Promise<TestApproval[]> {
    return (await this.waits.of(task)).flatMap(({ seq, entry }) => {
      if (entry.type !== 'approval') return [];
      const { op, scope, until = null } = entry;
      const decide =
        (approved: boolean): TestApproval['approve'] =>
        async ({ by = 'approver', comment } = {}) => {
          const { feed } = await this.node.services();
          if (await decideApproval(feed, task.id, { op, seq, scope, until }, { approved, by, comment }))
            return this.settle(followed);
          throw new Error('The approval is no longer open: it was decided, it timed out, or its task has ended.');
        };
      return { ...readParts(entry.parts), scope, approve: decide(true), deny: decide(false) };
    });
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
    receiving: [],
    approvals: [],
    signal: noTask,
    followUp: noTask,
    answer: noTask,
    cancel: noTask,
    after: noTask,
  };
}
