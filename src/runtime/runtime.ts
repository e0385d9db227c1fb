/**
 * This folder runs agents on a store: it accepts messages, claims tasks, hosts their code, parks it, and lets callers
 * follow. `Runtime` is its front, and knows nothing of HTTP.
 */
import { systemClock } from '../protocol/clock.js';
import type { Agent } from '../agent/define.js';
import { agentRequest } from '../agent/request.js';
import { chooseSkill } from '../agent/skills.js';
import { toMilliseconds } from '../protocol/duration.js';
import { invalidParams, ProtocolError } from '../protocol/errors.js';
import { newId } from '../protocol/ids.js';
import { isTerminal, stateName } from '../protocol/states.js';
import type { ListTasksRequest, ListTasksResponse, Message, SendMessageRequest, Task } from '../protocol/types.js';
import type { Store, TaskRecord } from '../store/contract.js';
import type { AcceptedEntry, Caller, Entry } from '../store/entries.js';
import { readTask, submittedTask } from '../store/events.js';
import { Follower } from './follower.js';
import { messageKey, metadataValue } from './intake.js';
import { listTasks } from './listing.js';
import { replyTo } from './reply.js';
import { Scheduler, type SchedulerOptions } from './scheduler.js';

/** Who is asking which agent. A task exists only for the pair that opened it. */
export interface Access {
  agent: Agent;
  caller: Caller;
}

export type RuntimeOptions = Pick<SchedulerOptions, 'store' | 'agents' | 'logger'> & Partial<SchedulerOptions>;

export type Sent = { message: Message } | { follower: Follower };

/** Its methods take requests that have passed the protocol's schemas, and refuse with a `ProtocolError`. */
export class Runtime {
  private readonly store: Store;

  private constructor(private readonly scheduler: Scheduler) {
    this.store = scheduler.store;
  }

  static async start(options: RuntimeOptions): Promise<Runtime> {
    const { concurrency = 1000, claimLife = 15_000, clock = systemClock, replayAlways = false } = options;
    const scheduler = new Scheduler({ ...options, concurrency, claimLife, clock, replayAlways });
    await scheduler.start();
    return new Runtime(scheduler);
  }

  /** Nothing will happen until a message comes or the clock moves. */
  get idle(): boolean {
    return this.scheduler.idle;
  }

  async send(access: Access, request: SendMessageRequest, extensions: string[] = []): Promise<Sent> {
    this.refuseWhileStopping();
    const { taskId } = request.message;
    return taskId ? { follower: await this.answer(access, request, taskId) } : this.open(access, request, extensions);
  }

  async get(access: Access, id: string): Promise<Task> {
    return readTask(this.store, await this.find(access, id));
  }

  list({ agent, caller }: Access, request: ListTasksRequest): Promise<ListTasksResponse> {
    return listTasks(this.store, { agent: agent.name, owner: caller.id }, request);
  }

  /** Cancelling twice gives the task twice, so a cancel is safe to retry (specification 3.3.1). */
  async cancel(access: Access, id: string): Promise<Task> {
    await this.find(access, id);
    await this.scheduler.feed.write(id, { kind: 'end', entries: [{ type: 'ended', state: 'TASK_STATE_CANCELED' }] });
    const record = await this.find(access, id);
    if (record.state === 'TASK_STATE_CANCELED') return readTask(this.store, record);
    throw new ProtocolError('TASK_NOT_CANCELABLE', `The task has already ended as ${stateName(record.state)}.`, {
      metadata: { taskId: id },
    });
  }

  async follow(access: Access, id: string): Promise<Follower> {
    this.refuseWhileStopping();
    return this.followFrom(await this.find(access, id));
  }

  /** Gives running steps `grace` milliseconds, hands all tasks over and closes all followers. The store stays open. */
  stop(grace: number): Promise<void> {
    return this.scheduler.stop(grace);
  }

  private async open(access: Access, request: SendMessageRequest, extensions: string[]): Promise<Sent> {
    const { agent, caller } = access;
    const requested = metadataValue(request, 'skill');
    const deadline = metadataValue(request, 'deadline');
    const correlationId = metadataValue(request, 'correlationId');
    const skill = chooseSkill(agent, requested);
    const key = messageKey(agent.name, caller.id, request);
    const contextId = request.message.contextId ?? newId();
    const entry = acceptedEntry(request, caller, extensions);

    if (agent.reply && (skill || requested === undefined)) {
      // `reply` may not decide as it did before, and a resent message must give its task.
      const earlier = await this.store.findMessage(key);
      if (earlier) return { follower: await this.follow(access, earlier) };
      const message = await replyTo(agent, agentRequest(agent, entry, contextId), this.scheduler.logger);
      if (message) return { message };
      this.refuseWhileStopping();
    }

    const id = newId();
    entry.message = { ...request.message, taskId: id, contextId };
    const limits = deadline === undefined ? [] : [Date.parse(deadline)];
    if (skill?.timeout !== undefined) {
      limits.push(this.scheduler.clock.now() + toMilliseconds(skill.timeout, 'timeout'));
    }
    const result = await this.scheduler.create(
      {
        id,
        agent: agent.name,
        owner: caller.id,
        contextId,
        correlationId: correlationId ?? id,
        deadline: limits.length > 0 ? Math.min(...limits) : null,
        messageKey: key,
        entry,
      },
      ({ task }) => {
        const opening = { task: submittedTask(task, task.createdAt, entry.message), seq: task.seq, current: true };
        return new Follower(this.store, this.scheduler.feed, opening);
      },
    );
    return { follower: result instanceof Follower ? result : await this.follow(access, result.duplicateOf) };
  }

  private async answer(access: Access, request: SendMessageRequest, taskId: string): Promise<Follower> {
    const { contextId } = await this.find(access, taskId);
    if ((request.message.contextId ?? contextId) !== contextId) {
      throw invalidParams({ field: 'message.contextId', description: "must be the task's context, or be left out" });
    }
    const key = messageKey(access.agent.name, access.caller.id, request);
    const entries: Entry[] = [{ type: 'answer', message: { ...request.message, contextId } }, { type: 'working' }];
    const result = await this.scheduler.feed.write(taskId, { kind: 'answer', messageKey: key, entries });
    if ('task' in result) return this.followFrom(result.task);

    const record = await this.find(access, taskId);
    if (result.refused === 'duplicate') return this.followFrom(record);
    const message = isTerminal(record.state)
      ? `The task has ended as ${stateName(record.state)}. Leave out message.taskId to open a new one.`
      : 'The task has not asked anything. Wait for input-required, or leave out message.taskId to open a new task.';
    throw new ProtocolError('UNSUPPORTED_OPERATION', message, { metadata: { taskId } });
  }

  private async find({ agent, caller }: Access, id: string): Promise<TaskRecord> {
    const record = await this.store.get(id);
    if (record?.agent === agent.name && record.owner === caller.id) return record;
    throw new ProtocolError('TASK_NOT_FOUND', 'This agent has no task with that id.', { metadata: { taskId: id } });
  }

  private async followFrom(record: TaskRecord): Promise<Follower> {
    const task = await readTask(this.store, record);
    return new Follower(this.store, this.scheduler.feed, { task, seq: record.seq, current: false });
  }

  private refuseWhileStopping(): void {
    if (this.scheduler.stopping) throw new ProtocolError('UNAVAILABLE', 'The server is stopping. Try again.');
  }
}

function acceptedEntry(request: SendMessageRequest, caller: Caller, extensions: string[]): AcceptedEntry {
  const entry: AcceptedEntry = { type: 'accepted', message: request.message, caller };
  if (request.metadata) entry.metadata = request.metadata;
  if (request.configuration?.acceptedOutputModes) entry.acceptedOutputModes = request.configuration.acceptedOutputModes;
  if (extensions.length > 0) entry.extensions = extensions;
  return entry;
}
