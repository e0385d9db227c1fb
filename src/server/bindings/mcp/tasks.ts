/**
 * MCP's own tasks, as a view of A2A's. In MCP 2025-11-25 a client asks for a task, and fetches the result and any form
 * with `tasks/result`. From 2026-07-28 tasks are an extension: the server decides, and `tasks/get` gives everything.
 */
import {
  ProtocolError as McpError,
  ProtocolErrorCode,
  RELATED_TASK_META_KEY,
  type CallToolResult,
  type McpRequestContext,
  type Result,
  type ServerCapabilities,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { z } from 'zod';
import { invalidParams, ProtocolError } from '../../../protocol/errors.js';
import { isAsking, isSettled } from '../../../protocol/states.js';
import type { Task } from '../../../protocol/types.js';
import { answerFrom, declaredCapabilities, elicitOnStream, formFor, type McpRequest } from './elicitation.js';
import type { TaskOperations } from './operations.js';
import { inWords, taskResult } from './results.js';
import { waiting } from './waits.js';

const EXTENSION = 'io.modelcontextprotocol/tasks';
const POLL_INTERVAL_MS = 1000;

type Era = McpRequestContext['era'];
type Method = (request: McpRequest, taskId: string) => Promise<Result>;

export const TASK_CAPABILITIES: Record<Era, ServerCapabilities> = {
  legacy: { tasks: { cancel: {}, requests: { tools: { call: {} } } } },
  modern: { extensions: { [EXTENSION]: {} } },
};

const METHODS: Record<Era, Record<string, Method>> = {
  legacy: {
    'tasks/get': async (request, id) => describe(request, await request.operations.get(id)),
    'tasks/cancel': async (request, id) => describe(request, await request.operations.cancel(id)),
    'tasks/result': awaitResult,
  },
  modern: { 'tasks/get': getInDetail, 'tasks/update': update, 'tasks/cancel': cancelIfUnfinished },
};

const params = z.looseObject({ taskId: z.string() });
const refusedForm = z.object({ action: z.enum(['decline', 'cancel']) });

export function addTaskMethods(server: McpRequest['server'], operations: TaskOperations, era: Era): void {
  for (const [name, method] of Object.entries(METHODS[era])) {
    server.setRequestHandler(name, { params }, ({ taskId }, context) =>
      method({ operations, server, context }, taskId).catch((thrown: unknown) => {
        const { reason, message } = operations.report(thrown);
        const mayPass = reason === 'UNAVAILABLE' || reason === 'RATE_LIMITED';
        throw new McpError(mayPass ? ProtocolErrorCode.InternalError : ProtocolErrorCode.InvalidParams, message);
      }),
    );
  }
}

export function hasTasksExtension(context: ServerContext): boolean {
  return declaredCapabilities(context)?.extensions?.[EXTENSION] !== undefined;
}

/** The result of a call that has become an MCP task. */
export async function createdTask(request: McpRequest, task: Task): Promise<CallToolResult> {
  const described = await describe(request, task);
  if (declaredCapabilities(request.context)) return { content: [], resultType: 'task', ...described };
  return { content: [], task: described };
}

async function describe({ operations, context }: McpRequest, task: Task): Promise<Result & { status: string }> {
  const createdAt = await operations.createdAt(task);
  return {
    taskId: task.id,
    status: statusOf(task, context),
    statusMessage: inWords(task.status.message) || undefined,
    createdAt,
    lastUpdatedAt: task.status.timestamp ?? createdAt,
    // Retention counts from a task's end, so no time from its creation is known.
    ...(declaredCapabilities(context)
      ? { ttlMs: null, pollIntervalMs: POLL_INTERVAL_MS }
      : { ttl: null, pollInterval: POLL_INTERVAL_MS }),
  };
}

/**
 * A question that cannot be a form ends the MCP task, with a result that says how to answer with a tool. The extension
 * keeps `failed` for errors of the protocol, so there a tool's error is `completed`.
 */
function statusOf(task: Task, context: ServerContext): string {
  const { state } = task.status;
  if (!isSettled(state)) return 'working';
  if (state === 'TASK_STATE_CANCELED') return 'cancelled';
  if (formFor(task, context)) return 'input_required';
  if (state === 'TASK_STATE_COMPLETED' || declaredCapabilities(context)) return 'completed';
  // An older client fetches the result of a task that asks, but may not fetch that of one that has failed.
  return isAsking(state) ? 'input_required' : 'failed';
}

async function getInDetail(request: McpRequest, id: string): Promise<Result> {
  const { operations, context } = request;
  const task = await operations.get(id);
  const described = await describe(request, task);
  const form = formFor(task, context);
  if (form) return { ...described, inputRequests: { [form.id]: form.request } };
  if (described.status !== 'completed') return described;
  return { ...described, result: { resultType: 'complete', ...taskResult(task, await operations.toolOf(task)) } };
}

/** A refused form cancels the task. Otherwise the client would poll for ever, with no way to pass the question on. */
async function update(request: McpRequest, id: string): Promise<Result> {
  const { operations, context } = request;
  const form = formFor(await operations.get(id), context);
  // The extension has a server ignore a response to a request that is no longer open.
  const response = form && context.mcpReq.inputResponses?.[form.id];
  if (!form || !response) return {};
  const answer = answerFrom(id, form.id, response);
  if (answer) await operations.deliver(answer);
  else if (refusedForm.safeParse(response).success) await cancelIfUnfinished(request, id);
  else throw invalidParams({ field: 'inputResponses', description: 'must give "answer" as a string' });
  return {};
}

async function cancelIfUnfinished({ operations }: McpRequest, id: string): Promise<Result> {
  await operations.cancel(id).catch((error: unknown) => {
    if (!(error instanceof ProtocolError) || error.reason !== 'TASK_NOT_CANCELABLE') throw error;
  });
  return {};
}

/** `tasks/result` has no time limit, since the client has the handle already. */
function awaitResult(request: McpRequest, taskId: string): Promise<Result> {
  const { operations, context } = request;
  return waiting(context, undefined, async (options) => {
    const task = await elicitOnStream(request, await operations.wait(taskId, options), { ...options, isMcpTask: true });
    if (!isSettled(task.status.state)) throw new ProtocolError('UNAVAILABLE', 'The task carries on. Ask again.');
    const result = taskResult(task, await operations.toolOf(task), formFor(task, context) !== undefined);
    return { ...result, _meta: { ...result._meta, [RELATED_TASK_META_KEY]: { taskId } } };
  });
}
