/** Serves `tools/call`: starts or finds a task, waits for it, and gives its result, its question or its handle. */
import {
  inputRequired,
  ProtocolError as McpError,
  ProtocolErrorCode,
  type CallToolRequestParams,
  type CallToolResult,
  type InputRequiredResult,
} from '@modelcontextprotocol/server';
import { invalidParams } from '../../../protocol/errors.js';
import { check } from '../../../protocol/fields.js';
import { isTerminal, stateName } from '../../../protocol/states.js';
import type { Json, Task } from '../../../protocol/types.js';
import { answerFrom, declaredCapabilities, elicitOnStream, formFor, type McpRequest } from './elicitation.js';
import { answerArguments, HANDLE_TOOLS, taskArguments } from './handle-tools.js';
import type { Answer, TaskOperations, WaitOptions } from './operations.js';
import { inWords, messageResult, taskResult, textResult } from './results.js';
import { createdTask, hasTasksExtension } from './tasks.js';
import { findTool, partOf, type SkillTool } from './tools.js';
import { waiting } from './waits.js';

/** A client that can take an MCP task gets one soon, since a dropped connection cannot lose it after that. */
const WAIT_BEFORE_TASK_MS = 2000;
const LISTED_TASKS = 20;

type Result = CallToolResult | InputRequiredResult;
type Arguments = Record<string, unknown>;

export async function callTool(request: McpRequest, params: CallToolRequestParams): Promise<Result> {
  const { operations, context } = request;
  const { name, arguments: args = {} } = params;
  const tool = findTool(operations.services, name);
  if (!tool && !HANDLE_TOOLS.some((each) => each.name === name)) {
    const message = `There is no tool ${JSON.stringify(name.slice(0, 100))}. tools/list gives their names.`;
    operations.report(invalidParams({ field: 'name', description: 'must name a tool' }));
    throw new McpError(ProtocolErrorCode.InvalidParams, message);
  }
  const asksForTask = params.task !== undefined && !declaredCapabilities(context);
  try {
    if (tool) return await callSkill(request, tool, args, asksForTask);
    if (name === 'list_tasks') return await listTasks(operations);
    if (name === 'cancel_task') {
      const { id } = await operations.cancel(check(taskArguments, args).taskId);
      return textResult(`The task ${id} is canceled.`);
    }
    return await waiting(context, operations.patience, async (options) => {
      const resumed = await resume(request, options);
      if (resumed) return resumed;
      const task = await (name === 'get_task'
        ? operations.wait(check(taskArguments, args).taskId, options)
        : operations.answer(readAnswer(args), options));
      return present(request, task, options);
    }).then(withoutErrorIfUnfinished);
  } catch (thrown) {
    const { message } = operations.report(thrown);
    if (asksForTask) throw new McpError(ProtocolErrorCode.InvalidParams, message);
    // A model sees a tool's error, and can correct its call. It does not see an error of the protocol.
    return textResult(message, true);
  }
}

function callSkill(request: McpRequest, tool: SkillTool, args: Arguments, asksForTask: boolean): Promise<Result> {
  const { operations, context } = request;
  const takesTask = hasTasksExtension(context);
  const limit = asksForTask ? 0 : Math.min(operations.patience, takesTask ? WAIT_BEFORE_TASK_MS : Infinity);
  return waiting(context, limit, async (options) => {
    const resumed = await resume(request, options);
    if (resumed) return resumed;
    const task = await operations.start(tool, partOf(tool, args), options);
    if ('messageId' in task) return messageResult(task);
    if (asksForTask || (takesTask && !isTerminal(task.status.state))) return createdTask(request, task);
    return present(request, task, options);
  });
}

/** Serves a call that the client has made again, with the response to a form. */
async function resume(request: McpRequest, options: WaitOptions): Promise<Result | undefined> {
  const { operations, context } = request;
  const taskId = context.mcpReq.requestState();
  if (typeof taskId !== 'string') return undefined;
  const [response] = Object.entries(context.mcpReq.inputResponses ?? {});
  if (!response) return present(request, await operations.wait(taskId, options), options);
  const answer = answerFrom(taskId, ...response);
  if (answer) return present(request, await operations.answer(answer, options), options);
  const task = await operations.get(taskId);
  return taskResult(task, await operations.toolOf(task), formFor(task, context) !== undefined);
}

async function present(request: McpRequest, first: Task, options: WaitOptions): Promise<Result> {
  const { operations, context } = request;
  const form = formFor(first, context);
  if (form && declaredCapabilities(context)) {
    // The state needs no signature, because it is only a handle, whose owner each operation checks.
    return inputRequired({ inputRequests: { [form.id]: form.request }, requestState: first.id });
  }
  const task = await elicitOnStream(request, first, options);
  return taskResult(task, await operations.toolOf(task), formFor(task, context) !== undefined);
}

/** A tool that follows a task has not failed because the task is unfinished. */
function withoutErrorIfUnfinished(result: Result): Result {
  const { state } = (result._meta?.['baton/task'] ?? {}) as { state?: string };
  const unfinished = ['submitted', 'working', 'input-required', 'auth-required'].includes(state ?? '');
  return unfinished ? { ...result, isError: false } : result;
}

function readAnswer(args: Arguments): Answer {
  const { taskId, questionId, text, data } = check(answerArguments, args);
  const parts = [...(text === undefined ? [] : [{ text }]), ...(data === undefined ? [] : [{ data: data as Json }])];
  if (parts.length === 0) throw invalidParams({ field: 'text', description: 'is missing: give text, data or both' });
  return { taskId, questionId, parts };
}

async function listTasks(operations: TaskOperations): Promise<CallToolResult> {
  const all = [];
  for (const agent of operations.services.cards.agents.keys()) {
    for (const { id: taskId, status } of await operations.list(agent, LISTED_TASKS)) {
      const message = inWords(status.message).slice(0, 200) || undefined;
      all.push({ taskId, agent, state: stateName(status.state), updatedAt: status.timestamp ?? '', message });
    }
  }
  const tasks = all.sort((a, b) => b.updatedAt.localeCompare(a.updatedAt)).slice(0, LISTED_TASKS);
  return { ...textResult(JSON.stringify({ tasks })), structuredContent: { tasks } };
}
