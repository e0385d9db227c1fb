/**
 * Puts a task's question to the client's user, as a form.
 *
 * From MCP 2026-07-28, the form is the result of the call, and the client calls again with the answer. Before that, the
 * server sends a request on the call's stream, and the client posts the response, perhaps to another node. So that
 * request's id names the task and the question. Whichever node gets the response writes it to the task's log, where the
 * node that holds the call sees it.
 */
import { randomUUID } from 'node:crypto';
import {
  CLIENT_CAPABILITIES_META_KEY,
  RELATED_TASK_META_KEY,
  type ClientCapabilities,
  type ElicitRequest,
  type JSONRPCResponse,
  type McpServer,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { z } from 'zod';
import { openQuestionId } from '../../../protocol/messages.js';
import type { Task } from '../../../protocol/types.js';
import type { Answer, TaskOperations, WaitOptions } from './operations.js';
import { inWords } from './results.js';

export const SESSION_HEADER = 'mcp-session-id';
const WITH_FORMS = 'forms.';

const acceptedForm = z.object({ action: z.literal('accept'), content: z.object({ answer: z.string() }) });

/** The calls on this node that wait for a response, by the id of their request. Aborting one ends its wait. */
const openForms = new Map<string, AbortController>();

/** One MCP request, while it is served. */
export interface McpRequest {
  operations: TaskOperations;
  server: McpServer['server'];
  context: ServerContext;
}

/** An older client says only once what it can do. No node stores that, so the session's id carries it. */
export function sessionIdFor(capabilities: ClientCapabilities): string {
  return (hasForms(capabilities) ? WITH_FORMS : '') + randomUUID();
}

/** The capabilities that a request declares, as each one does from MCP 2026-07-28. */
export function declaredCapabilities({ mcpReq }: ServerContext): ClientCapabilities | undefined {
  return (mcpReq.envelope as Record<string, ClientCapabilities | undefined> | undefined)?.[
    CLIENT_CAPABILITIES_META_KEY
  ];
}

/** The task's open question as a form, if the client shows forms. MCP forbids asking for credentials in one. */
export function formFor({ status }: Task, context: ServerContext): { id: string; request: ElicitRequest } | undefined {
  const declared = declaredCapabilities(context);
  const shown = declared ? hasForms(declared) : context.http?.req?.headers.get(SESSION_HEADER)?.startsWith(WITH_FORMS);
  const id = openQuestionId(status);
  if (!shown || id === undefined || status.state !== 'TASK_STATE_INPUT_REQUIRED') return undefined;
  const properties = { answer: { type: 'string', title: 'Answer' } } as const;
  const requestedSchema = { type: 'object' as const, properties, required: ['answer'] };
  return {
    id,
    request: { method: 'elicitation/create', params: { message: inWords(status.message), requestedSchema } },
  };
}

/** Reads the response to a form. There is no answer if the user declined or dismissed it. */
export function answerFrom(taskId: string, questionId: string, response: unknown): Answer | undefined {
  const { data } = acceptedForm.safeParse(response);
  return data && { taskId, questionId, parts: [{ text: data.content.answer }] };
}

/** Sends an older client each of a task's questions, until the task ends, a form is refused or the wait is over. */
export async function elicitOnStream(
  { operations, server, context }: McpRequest,
  first: Task,
  options: WaitOptions & { isMcpTask?: boolean },
): Promise<Task> {
  let task = first;
  for (let form; !options.signal.aborted && (form = formFor(task, context));) {
    const id = [task.id, form.id, randomUUID()].join(' ');
    const _meta = options.isMcpTask ? { [RELATED_TASK_META_KEY]: { taskId: task.id } } : undefined;
    const request = { jsonrpc: '2.0' as const, id, ...form.request, params: { ...form.request.params, _meta } };
    const refused = new AbortController();
    const signal = AbortSignal.any([options.signal, refused.signal]);
    openForms.set(id, refused);
    try {
      await server.transport?.send(request, { relatedRequestId: context.mcpReq.id });
      task = await operations.wait(task.id, { ...options, signal, past: form.id });
    } finally {
      openForms.delete(id);
    }
    if (refused.signal.aborted || openQuestionId(task.status) === form.id) break;
  }
  return task;
}

/** Takes an older client's response to a form. It counts even if the call has ended since. */
export async function takeResponse(operations: TaskOperations, response: JSONRPCResponse): Promise<void> {
  const id = String(response.id);
  const [taskId = '', ...rest] = id.split(' ');
  const answer = answerFrom(taskId, rest.slice(0, -1).join(' '), 'result' in response ? response.result : undefined);
  if (!answer) return openForms.get(id)?.abort();
  try {
    await operations.deliver(answer);
  } catch (error) {
    openForms.get(id)?.abort();
    throw error;
  }
}

/** A client that names no mode of elicitation has forms. */
function hasForms({ elicitation }: ClientCapabilities): boolean {
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
}
