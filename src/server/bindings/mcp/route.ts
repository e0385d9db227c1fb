/**
 * The MCP binding: each skill is a tool, and a call of it is an A2A task. The binding stores nothing. A handle is the
 * task's id, and each request gets an MCP server of its own, so any node serves any request.
 *
 * - `tools.ts` names and describes the tools, and `results.ts` turns a task into a tool's result.
 * - `operations.ts` is the way to A2A's operations, and waits for a task.
 * - `calls.ts` serves `tools/call`, `elicitation.ts` asks the questions, and `tasks.ts` serves MCP's own tasks.
 */
import {
  createMcpHandler,
  isInitializeRequest,
  isJSONRPCResponse,
  McpServer,
  type McpRequestContext,
} from '@modelcontextprotocol/server';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { USER_AGENT } from '../../../client/http/user-agent.js';
import { ProtocolError } from '../../../protocol/errors.js';
import { isObject } from '../../../util/json.js';
import { HttpError, httpStatusOf } from '../../errors.js';
import { authenticationOf, jsonBody, onCloseOf } from '../../http/request.js';
import { telemetryOf } from '../../observe/request-telemetry.js';
import type { ServerServices } from '../../services.js';
import { callTool } from './calls.js';
import { SESSION_HEADER, sessionIdFor, takeResponse } from './elicitation.js';
import { HANDLE_TOOLS } from './handle-tools.js';
import { TaskOperations } from './operations.js';
import { MCP_PATH } from './settings.js';
import { addTaskMethods, TASK_CAPABILITIES } from './tasks.js';
import { findTool, skillTools } from './tools.js';

const [name = '', version = ''] = USER_AGENT.split('/');

/** The methods that may become a metric's label. */
const METHODS =
  /^(initialize|ping|server\/discover|notifications\/(initialized|cancelled)|tools\/(list|call)|tasks\/(get|result|update|cancel))$/;

export function addMcpRoute(app: FastifyInstance, services: ServerServices, wait: number): void {
  const config = { binding: 'mcp' };
  app.post(MCP_PATH, { config }, (request, reply) =>
    handle(new TaskOperations(services, request, wait), request, reply),
  );
  app.route({
    method: ['GET', 'DELETE'],
    url: MCP_PATH,
    config,
    handler() {
      throw new HttpError(405, 'INVALID_REQUEST', 'This is an MCP endpoint. POST to it, with Streamable HTTP.', {
        headers: { allow: 'POST' },
      });
    },
  });
}

async function handle(operations: TaskOperations, request: FastifyRequest, reply: FastifyReply): Promise<unknown> {
  const message = readMessage(request);
  const telemetry = telemetryOf(request.raw);
  if (isJSONRPCResponse(message)) {
    telemetry?.setOperation('elicitation/create');
    await takeResponse(operations, message).catch(withHttpStatus);
    return reply.code(202).send();
  }
  const { method, params } = message;
  if (typeof method === 'string' && METHODS.test(method)) telemetry?.setOperation(method);
  if (isInitializeRequest(message)) reply.header(SESSION_HEADER, sessionIdFor(message.params.capabilities));
  if (method === 'tools/call' && isObject(params)) {
    // The operation checks the scopes too, but by then the stream has begun, and a client acts only on HTTP 403.
    const scopes = findTool(operations.services, params.name)?.scopes;
    if (scopes?.length) operations.services.settings.authenticator.require(authenticationOf(request).caller, scopes);
  }
  const handler = createMcpHandler((context) => createServer(operations, context), { maxSubscriptions: 0 });
  return handler.fetch(webRequest(request, reply), { parsedBody: message });
}

function readMessage(request: FastifyRequest): Record<string, unknown> {
  try {
    const message = jsonBody(request);
    // A batch would count as one request against the limits.
    if (isObject(message)) return message;
    throw new ProtocolError('INVALID_REQUEST', 'The request must be one JSON object, not a batch.');
  } catch (error) {
    return withHttpStatus(error);
  }
}

/** An error that answers no request's id must have an HTTP status, or an MCP client would take it for success. */
function withHttpStatus(error: unknown): never {
  if (!(error instanceof ProtocolError)) throw error;
  // To an older client, 404 says that its session has ended.
  const status = httpStatusOf(error);
  throw new HttpError(status === 404 ? 400 : status, error.reason, error.message, error.details);
}

function createServer(operations: TaskOperations, { era }: McpRequestContext): McpServer {
  const mcp = new McpServer({ name, version });
  // The low-level server leaves arguments unchecked, so a skill's own schema is their only judge, as over A2A.
  const { server } = mcp;
  server.registerCapabilities({ tools: {}, ...TASK_CAPABILITIES[era] });
  server.setRequestHandler('tools/list', () => ({
    tools: [...skillTools(operations.services).map(({ definition }) => definition), ...HANDLE_TOOLS],
  }));
  server.setRequestHandler('tools/call', ({ params }, context) => callTool({ operations, server, context }, params));
  addTaskMethods(server, operations, era);
  return mcp;
}

/** The request as the MCP library takes it. Its body has been read already, and the library does not use its URL. */
function webRequest({ headers }: FastifyRequest, reply: FastifyReply): Request {
  const closed = new AbortController();
  onCloseOf(reply)(() => closed.abort());
  const used = Object.entries(headers).filter(([name]) => /^(accept$|content-type$|mcp-)/.test(name));
  return new Request(`http://localhost${MCP_PATH}`, {
    method: 'POST',
    headers: used.map(([name, value]) => [name, String(value)]),
    signal: closed.signal,
  });
}
