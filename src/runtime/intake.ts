/** Turns a caller's message into a new task, a task's answer or follow-up, or an immediate reply. */
import { toStore } from '../agent/api/accepted-request.js';
import { agentRequest } from '../agent/api/request.js';
import type { SkillChoice } from '../agent/api/skills.js';
import type { SendMessageRequest } from '../protocol/types.js';
import type { NewTask } from '../store/contract.js';
import type { AcceptedEntry } from '../store/entries.js';
import { submittedTask } from '../store/events.js';
import type { OutboxChange } from '../store/outbox.js';
import { toMilliseconds } from '../util/duration.js';
import { newId } from '../util/ids.js';
import { findOwnTask, type Access } from './access.js';
import type { ActiveTasks } from './active-tasks.js';
import { takesTurns } from './agent-registry.js';
import { ANONYMOUS, hasOwnHistory, newContextId } from './anonymous.js';
import { continueTask } from './continuing.js';
import { Follower, followFrom, type Sent } from './follower.js';
import { messageKey, metadataValue, storedRequest } from './message-fields.js';
import { isFirstMessage, type ResolvedRequest } from './older-ids.js';
import { replyTo } from './reply.js';
import type { RuntimeServices } from './services.js';
import { TaskQuota } from './task-quota.js';
import { addWebhook, webhookEntry } from './webhooks.js';

export interface IntakeOptions {
  /** The id to give a task that brings no correlation id. */
  firstTaskId?: string | undefined;
}

export class Intake {
  private readonly quota: TaskQuota;

  constructor(
    private readonly services: RuntimeServices,
    private readonly activeTasks: ActiveTasks,
    private readonly options: IntakeOptions,
  ) {
    this.quota = new TaskQuota(services.store);
  }

  /** Takes a message that names no task. */
  async open(access: Access, request: ResolvedRequest, choice: SkillChoice): Promise<Sent> {
    const { store, logger, admission } = this.services;
    const { agent, caller, maxUnfinishedTasks } = access;
    const checked = checkMessage(access, request);

    if (agent.reply && (choice.skill || choice.requested === undefined)) {
      // `reply` might decide differently this time, and a resent message must give the task that it opened.
      const earlier = await store.findMessage(checked.key);
      if (earlier) return this.duplicate(access, request, choice, earlier);
      const message = await replyTo(agent, agentRequest(checked.entry, choice, checked.contextId), logger);
      if (message) return { message };
      admission.refuseIfClosed();
    }

    const kept = toStore(agent, choice, request.message);
    Object.assign(checked.entry, kept instanceof Promise ? await kept : kept);

    let endReservation: (() => void) | undefined;
    try {
      if (maxUnfinishedTasks) endReservation = await this.quota.reserve(agent.name, caller.id, maxUnfinishedTasks);
    } catch (refusal) {
      // A resent message opens no task, so the quota does not apply to it.
      const earlier = await store.findMessage(checked.key);
      if (!earlier) throw refusal;
      return this.duplicate(access, request, choice, earlier);
    }

    const task = this.toNewTask(checked, access, request, choice);
    const result = await this.activeTasks.create(task).finally(endReservation);
    if ('duplicateOf' in result) return this.duplicate(access, request, choice, result.duplicateOf);
    const { task: record } = result;
    // The next commit is at least a turn of the event loop away, so the follower need not read the store.
    const opening = submittedTask(record, record.createdAt, task.entry.message);
    return { follower: new Follower(this.services, access, { record, task: opening, current: true }) };
  }

  /** Takes a message that names a task. */
  async continue(access: Access, request: ResolvedRequest, taskId: string): Promise<Sent> {
    const task = await continueTask(this.services, access, request, taskId);
    return task ? { follower: await followFrom(this.services, access, task) } : this.resent(access, request, taskId);
  }

  /** Handles a message whose key the store knows. Two messages that race under one chosen id each get a task. */
  private async duplicate(access: Access, request: ResolvedRequest, choice: SkillChoice, id: string): Promise<Sent> {
    const resent =
      request.key === undefined || (await isFirstMessage(this.services.store, access, id, request.message));
    return resent ? this.resent(access, request, id) : this.open(access, { ...request, key: undefined }, choice);
  }

  /** Follows the task that took this message before. A caller that has restarted may bring a new webhook with it. */
  private async resent(access: Access, { configuration }: SendMessageRequest, id: string): Promise<Sent> {
    const webhook = configuration?.taskPushNotificationConfig;
    if (webhook) await addWebhook(this.services, access, id, webhook);
    this.services.admission.refuseIfClosed();
    return { follower: await followFrom(this.services, access, await findOwnTask(this.services.store, access, id)) };
  }

  private toNewTask(
    checked: CheckedMessage,
    access: Access,
    request: SendMessageRequest,
    { skill }: SkillChoice,
  ): Omit<NewTask, 'node'> {
    const { key, contextId, correlationId, deadline, entry } = checked;
    const { agent, caller, trace, version } = access;
    const { firstTaskId } = this.options;
    const { outboxEntry } = this.services;
    // A run is named after its first task, which is the only one that brings no correlation id.
    const id = (correlationId === undefined ? firstTaskId : undefined) ?? newId();
    entry.message = Object.assign({}, request.message, { taskId: id, contextId });
    if (trace) entry.trace = trace;
    // Anonymous callers who made up the same context id are strangers, who must not hold up or cancel each other's tasks.
    if (takesTurns(agent) && hasOwnHistory({ owner: caller.id, contextId })) entry.perContext = agent.perContext;

    const deadlines = deadline === undefined ? [] : [Date.parse(deadline)];
    if (skill?.timeout !== undefined)
      deadlines.push(this.services.clock.now() + toMilliseconds(skill.timeout, 'timeout'));

    const webhook = request.configuration?.taskPushNotificationConfig;
    const outbox: OutboxChange[] = webhook ? [{ put: webhookEntry(id, webhook, version) }] : [];
    if (outboxEntry) outbox.push(outboxEntry);

    return {
      id,
      agent: agent.name,
      version: agent.version,
      owner: caller.id,
      contextId,
      // Agents that the task calls learn its correlation id, and an anonymous task's own id is all that protects it.
      correlationId: correlationId ?? (caller.id === ANONYMOUS ? newId() : id),
      deadline: deadlines.length > 0 ? Math.min(...deadlines) : null,
      messageKey: key,
      entry,
      outbox: outbox.length > 0 ? outbox : undefined,
    };
  }
}

/** A message that names no task, with the metadata that Baton acts on. */
interface CheckedMessage {
  key: string;
  contextId: string;
  correlationId: string | undefined;
  deadline: string | undefined;
  entry: AcceptedEntry;
}

function checkMessage(access: Access, request: ResolvedRequest): CheckedMessage {
  const { agent, caller } = access;
  // The skill has been chosen already, but a value that is no string must still be refused.
  metadataValue(request, 'skill');
  return {
    deadline: metadataValue(request, 'deadline'),
    correlationId: metadataValue(request, 'correlationId'),
    key: request.key ?? messageKey(agent.name, caller.id, request),
    contextId: request.message.contextId ?? request.defaultContextId ?? newContextId(caller.id),
    entry: { type: 'accepted', caller, ...storedRequest(request, access) },
  };
}
