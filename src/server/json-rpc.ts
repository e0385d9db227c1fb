import type { FastifyReply, FastifyRequest } from 'fastify';
import { ERROR_CODES, ProtocolError } from '../protocol/errors.js';
import { isObject } from '../protocol/json.js';
import { callOf, jsonBody, versionOf, type Site } from './http-request.js';
import { findOperation, OPERATIONS, type Operation } from './operations.js';
import { errorDetails, HttpRefusal, toRefusal } from './refusals.js';
import { sendEvents } from './sse.js';

type Id = string | number | null;

export async function handleJsonRpc(site: Site, request: FastifyRequest, reply: FastifyReply): Promise<void> {
  let id: Id = null;
  try {
    const call = callOf(site, request, reply);
    const envelope = jsonBody(request);
    if (!isObject(envelope)) throw invalid('The request must be one JSON object. A2A has no batches.');
    id = readId(envelope.id);
    if (envelope.jsonrpc !== '2.0') throw invalid('jsonrpc: must be "2.0"');
    if (typeof envelope.method !== 'string') throw invalid('method: must be a string');

    const outcome = await chooseOperation(envelope.method, versionOf(request))(envelope.params ?? {}, call);
    if ('result' in outcome) return void reply.send({ jsonrpc: '2.0', id, result: outcome.result });
    await sendEvents(reply.hijack().raw, outcome.events, {
      event: (result) => ({ jsonrpc: '2.0', id, result }),
      error: (error) => errorResponse(toRefusal(error, site.logger), id),
    });
  } catch (error) {
    refuseJsonRpc(reply, toRefusal(error, site.logger), id);
  }
}

/** A protocol error travels under HTTP 200. Other statuses are for what proxies and retry loops must understand. */
export function refuseJsonRpc(reply: FastifyReply, refusal: ProtocolError, id: Id = null): void {
  if (refusal instanceof HttpRefusal) reply.code(refusal.status);
  else if (refusal.reason === 'UNAVAILABLE') reply.code(503).header('retry-after', 1);
  void reply.send(errorResponse(refusal, id));
}

function errorResponse(refusal: ProtocolError, id: Id): object {
  const error = { code: ERROR_CODES[refusal.reason], message: refusal.message, data: errorDetails(refusal) };
  return { jsonrpc: '2.0', id, error };
}

function readId(id: unknown = null): Id {
  if (id === null || typeof id === 'string' || typeof id === 'number') return id;
  throw invalid('id: must be a string or a number');
}

function chooseOperation(method: string, version: string): Operation {
  const operation = findOperation(method);
  if (version !== '1.0') {
    const message =
      version === '' && operation
        ? `${method} is a method of A2A 1.0. Add the header "A2A-Version: 1.0": without it a request counts as 0.3.`
        : `A2A ${version.slice(0, 20) || '0.3'} is not supported. This agent speaks 1.0.`;
    throw new ProtocolError('VERSION_NOT_SUPPORTED', message, { metadata: { supportedVersions: '1.0' } });
  }
  if (operation) return operation;
  throw new ProtocolError('METHOD_NOT_FOUND', `No such method. A2A 1.0 has: ${Object.keys(OPERATIONS).join(', ')}.`);
}

function invalid(message: string): ProtocolError {
  return new ProtocolError('INVALID_REQUEST', message);
}
