/** A2A's operations, for the caller of one MCP request. They check the owner, the scopes and the limits. */
import type { FastifyRequest } from 'fastify';
import { ProtocolError, taskNotFound } from '../../../protocol/errors.js';
import { openQuestionId } from '../../../protocol/messages.js';
import { isSettled } from '../../../protocol/states.js';
import type { Message, Part, Task, TaskStatus } from '../../../protocol/types.js';
import { newId } from '../../../util/ids.js';
import { createContext, type OperationContext } from '../../context.js';
import { toProtocolError } from '../../errors.js';
import { authenticationOf } from '../../http/request.js';
import { telemetryOf } from '../../observe/request-telemetry.js';
import { OPERATIONS } from '../../operations.js';
import type { ServerServices } from '../../services.js';
import type { EventStream } from '../../task-events.js';
import { toolsOf, type SkillTool } from './tools.js';

export interface Answer {
  taskId: string;
  questionId: string | undefined;
  parts: Part[];
}

export interface WaitOptions {
  /** Ends the wait, but never the task. */
  signal: AbortSignal;
  onProgress(message: Message): void;
  /** The id of a question that does not end the wait, because the client has been sent it. */
  past?: string | undefined;
}

export class TaskOperations {
  constructor(
    readonly services: ServerServices,
    private readonly request: FastifyRequest,
    /** How many milliseconds a call may wait. */
    readonly patience: number,
  ) {}

  /** Opens a task, and waits until it ends or asks. An agent may reply with a message instead. */
  start({ agent, skill }: SkillTool, part: Part, options: WaitOptions): Promise<Task | Message> {
    const message = { messageId: newId(), role: 'ROLE_USER', parts: [part], metadata: skill && { skill } };
    return this.follow(agent, options, (context) => OPERATIONS.SendStreamingMessage({ message }, context));
  }

  /** Waits until a task ends or asks. */
  async wait(id: string, options: WaitOptions): Promise<Task> {
    try {
      const agent = await this.agentOf(id);
      return (await this.follow(agent, options, (context) => OPERATIONS.SubscribeToTask({ id }, context))) as Task;
    } catch (error) {
      const hasEnded = error instanceof ProtocolError && error.reason === 'UNSUPPORTED_OPERATION';
      if (hasEnded) return this.get(id);
      throw error;
    }
  }

  /** Answers a question, and waits until the task ends or asks another. */
  async answer(answer: Answer, options: WaitOptions): Promise<Task> {
    const params = { message: answerMessage(answer) };
    const agent = await this.agentOf(answer.taskId);
    return (await this.follow(agent, options, (context) => OPERATIONS.SendStreamingMessage(params, context))) as Task;
  }

  /** Answers a question, and does not wait. */
  async deliver(answer: Answer): Promise<void> {
    const params = { message: answerMessage(answer), configuration: { returnImmediately: true, historyLength: 0 } };
    await OPERATIONS.SendMessage(params, this.context(await this.agentOf(answer.taskId)));
  }

  async get(id: string): Promise<Task> {
    return (await OPERATIONS.GetTask({ id }, this.context(await this.agentOf(id)))).result;
  }

  async cancel(id: string): Promise<Task> {
    return (await OPERATIONS.CancelTask({ id }, this.context(await this.agentOf(id)))).result;
  }

  async list(agent: string, pageSize: number): Promise<Task[]> {
    return (await OPERATIONS.ListTasks({ pageSize, historyLength: 0 }, this.context(agent))).result.tasks;
  }

  /** Finds the tool that gives a task's result its form. */
  async toolOf({ id, history }: Task): Promise<SkillTool | undefined> {
    const tools = toolsOf(this.context(await this.agentOf(id)).served);
    return tools.find(({ skill }) => skill === history?.[0]?.metadata?.skill);
  }

  async createdAt({ id }: Task): Promise<string> {
    const record = await this.services.node.services.store.get(id);
    if (!record) throw taskNotFound(id);
    return new Date(record.createdAt).toISOString();
  }

  /** Records an error as the request's outcome, and returns what the caller may see of it. */
  report(thrown: unknown): ProtocolError {
    const error = toProtocolError(thrown, this.services.logger);
    telemetryOf(this.request.raw)?.setError(error);
    return error;
  }

  private async follow(
    agent: string,
    options: WaitOptions,
    open: (context: OperationContext) => Promise<{ events: EventStream }>,
  ): Promise<Task | Message> {
    const request = this.context(agent);
    const { served } = request;
    // A stream of its own lifetime gives back its place under the limits before the request's next wait.
    const callbacks: (() => void)[] = [];
    const close = (): void => callbacks.splice(0).forEach((callback) => callback());
    const context: OperationContext = {
      ...request,
      // An agent that offers no streams over A2A is followed all the same.
      served: { ...served, card: { ...served.card, capabilities: { ...served.card.capabilities, streaming: true } } },
      onClose: (callback) => callbacks.push(callback),
    };
    let id = '';
    try {
      for await (const batch of (await open(context)).events) {
        for (const event of batch) {
          if ('message' in event) return event.message;
          if ('artifactUpdate' in event) continue;
          if ('task' in event) {
            id = event.task.id;
            // The wait ends no sooner than this, so the caller always gets a handle.
            options.signal.addEventListener('abort', close);
          }
          const { status } = 'task' in event ? event.task : event.statusUpdate;
          if (status.message && status.state === 'TASK_STATE_WORKING') options.onProgress(status.message);
          if (options.signal.aborted || endsWait(status, options.past)) close();
        }
        if (callbacks.length === 0) break;
      }
    } catch (error) {
      // A server that is stopping ends its streams, and the task carries on elsewhere.
      if (id === '') throw error;
      this.report(error);
    } finally {
      options.signal.removeEventListener('abort', close);
      close();
    }
    return (await OPERATIONS.GetTask({ id }, request)).result;
  }

  /** A handle names no agent. The operation that follows refuses another owner's task with the same error. */
  private async agentOf(id: string): Promise<string> {
    const record = /^[\w-]{1,100}$/.test(id) ? await this.services.node.services.store.get(id) : undefined;
    if (record && this.services.cards.agents.has(record.agent)) return record.agent;
    throw taskNotFound(id);
  }

  private context(agent: string): OperationContext {
    const { headers, raw: http } = this.request;
    const authentication = authenticationOf(this.request);
    return createContext(this.services, { authentication, agent, version: '1.0', headers, http });
  }
}

function endsWait(status: TaskStatus, past: string | undefined): boolean {
  return isSettled(status.state) && (past === undefined || openQuestionId(status) !== past);
}

/** The message takes its id from the question, so an answer that is sent twice is taken once. */
function answerMessage({ taskId, questionId, parts }: Answer): object {
  if (questionId === undefined) return { messageId: newId(), role: 'ROLE_USER', taskId, parts };
  return { messageId: `answer-${questionId}`, role: 'ROLE_USER', taskId, parts, metadata: { inReplyTo: questionId } };
}
