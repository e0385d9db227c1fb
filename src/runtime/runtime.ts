import { chooseSkill, type SkillChoice } from '../agent/api/skills.js';
import { TaskContext } from '../agent/replay/task-context.js';
import { logThrown } from '../agent/replay/thrown.js';
import { ProtocolError } from '../protocol/errors.js';
import { isAsking, stateName } from '../protocol/states.js';
import type { ListTasksRequest, ListTasksResponse, PushConfig, SendMessageParams, Task } from '../protocol/types.js';
import { findOwnTask, type Access } from './access.js';
import { ANONYMOUS } from './anonymous.js';
import { takesTurns } from './agent-registry.js';
import { executorOf } from './executors.js';
import { followFrom, type Follower, type Sent } from './follower.js';
import type { Intake } from './intake.js';
import { listTasks } from './listing.js';
import { resolveOlderIds, type ResolvedRequest } from './older-ids.js';
import type { RuntimeServices } from './services.js';
import { readSnapshot } from './snapshots.js';
import { addWebhook, checkAddress, listWebhooks, removeWebhook } from './webhooks.js';

/** What callers can do with tasks. Requests must have passed the protocol's schemas. A refusal is a `ProtocolError`. */
export class Runtime {
  constructor(
    private readonly services: RuntimeServices,
    private readonly intake: Intake,
  ) {}

  /** Finds which task and context an older client means by the ids beside its message. */
  resolveOlderIds(access: Access, params: SendMessageParams): Promise<ResolvedRequest> {
    return resolveOlderIds(this.services.store, access, params);
  }

  /** Takes a message. The server passes the skill that it chose for its own checks, so that the two cannot differ. */
  async send(
    access: Access,
    request: ResolvedRequest,
    choice: SkillChoice = chooseSkill(access.agent, request),
  ): Promise<Sent> {
    this.services.admission.refuseIfClosed();
    const webhook = request.configuration?.taskPushNotificationConfig;
    if (webhook) checkAddress(this.services.guard, webhook, 'message', access.version);
    const { taskId } = request.message;
    if (taskId) return this.intake.continue(access, request, taskId);
    const sent = await this.intake.open(access, request, choice);
    // A task may wait long for its turn, and its caller needs its id meanwhile.
    if ('message' in sent || takesTurns(access.agent)) return sent;
    return executorOf(access.agent).respond?.(sent.follower) ?? sent;
  }

  async get(access: Access, id: string, historyLength?: number): Promise<Task> {
    const record = await findOwnTask(this.services.store, access, id);
    return readSnapshot(this.services, access, { record, historyLength });
  }

  list(access: Access, request: ListTasksRequest): Promise<ListTasksResponse> {
    const { agent, caller } = access;
    // Anonymous callers must not see each other's tasks, and no task has an empty owner.
    return listTasks(
      this.services,
      access,
      { agent: agent.name, owner: caller.id === ANONYMOUS ? '' : caller.id },
      request,
    );
  }

  async follow(access: Access, id: string): Promise<Follower> {
    this.services.admission.refuseIfClosed();
    return followFrom(this.services, access, await findOwnTask(this.services.store, access, id));
  }

  /** Cancelling twice gives the task twice, so a cancel is safe to retry (specification 3.3.1). */
  async cancel(access: Access, id: string): Promise<Task> {
    const { store, logger } = this.services;
    const { agent } = access;
    const before = await findOwnTask(store, access, id);
    await this.cancelAny(id);
    const record = await findOwnTask(store, access, id);
    // One epoch later means that no node claimed the task in between.
    if (isAsking(before.state) && before.node === null && record.epoch === before.epoch + 1) {
      const context = new TaskContext(record, logger);
      context.close(false);
      context
        .runAgent(() => executorOf(agent).canceledWhileParked?.(agent, id))
        ?.catch((error: unknown) => logThrown(logger, error, { agent: agent.name, taskId: id }));
    }
    if (record.state === 'TASK_STATE_CANCELED')
      return readSnapshot(this.services, access, { record, historyLength: undefined });
    throw new ProtocolError('TASK_NOT_CANCELABLE', `The task has already ended as ${stateName(record.state)}.`, {
      metadata: { taskId: id },
    });
  }

  /** Cancels a task whoever owns it. One that has ended stays as it is. */
  async cancelAny(id: string): Promise<void> {
    await this.services.feed.write(id, { kind: 'end', entries: [{ type: 'ended', state: 'TASK_STATE_CANCELED' }] });
  }

  addWebhook(access: Access, taskId: string, config: PushConfig): Promise<PushConfig> {
    return addWebhook(this.services, access, taskId, config);
  }

  webhooks(access: Access, taskId: string): Promise<PushConfig[]> {
    return listWebhooks(this.services, access, taskId);
  }

  removeWebhook(access: Access, taskId: string, id: string): Promise<void> {
    return removeWebhook(this.services, access, taskId, id);
  }
}
