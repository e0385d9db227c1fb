/** Reads what JSON-RPC and REST both need from an HTTP request: its caller, agent, version and body. */
import type { TLSSocket } from 'node:tls';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { parseJson } from '../../protocol/json.js';
import { authenticate, type Authentication, type AuthServices, type Identify } from '../auth/authenticate.js';
import { createContext, extensionHeaders, type OperationContext } from '../context.js';
import { HttpError } from '../errors.js';
import { essence } from '../media-types.js';
import type { ServerServices } from '../services.js';
import { networkOf } from './proxies.js';

/** The result is kept on the request, because a WeakMap's values would outlive every minor garbage collection. */
const AUTHENTICATION = Symbol('authentication');
type Authenticated = FastifyRequest & { [AUTHENTICATION]: Authentication };

/** The kinds of request that need no credentials. */
type OpenRoute = 'cards' | 'callbacks' | 'files';

export async function authenticateRequest(
  services: AuthServices,
  request: FastifyRequest,
  reply: FastifyReply,
  identifyFirst?: Identify,
): Promise<void> {
  const socket = request.raw.socket as Partial<TLSSocket>;
  (request as Authenticated)[AUTHENTICATION] = await authenticate(
    services,
    {
      headers: request.headers,
      remoteAddress: socket.remoteAddress,
      certificate: socket.authorized ? socket.getPeerCertificate?.() : undefined,
      onClose: onCloseOf(reply),
    },
    identifyFirst,
  );
}

/** Returns a function that registers a callback for the end of a request. */
export function onCloseOf({ raw }: FastifyReply): Authentication['onClose'] {
  return (callback) => {
    if (raw.destroyed) callback();
    else raw.on('close', callback);
  };
}

/**
 * Applies the rate limit to a request that needs no credentials. Each network's requests of each kind are counted apart
 * from its operations, so that a flood of one kind does not block another.
 */
export function countByNetwork(services: ServerServices, kind: OpenRoute, request: FastifyRequest): Promise<void> {
  return services.settings.limiter.countRequest(networkKey(services, kind, request));
}

export function networkKey({ settings }: ServerServices, kind: OpenRoute, { headers, raw }: FastifyRequest): string {
  return `${kind} ${networkOf(settings.proxies.callerAddress(headers, raw.socket.remoteAddress))}`;
}

/** Returns the result of `authenticateRequest`, which must have run for this request. */
export function authenticationOf(request: FastifyRequest): Authentication {
  return (request as Authenticated)[AUTHENTICATION];
}

/** Returns the context for a request's operation, and names the active extensions in the response's headers. */
export function httpContext(services: ServerServices, request: FastifyRequest, reply: FastifyReply): OperationContext {
  const { headers, raw: http } = request;
  const context = createContext(services, {
    authentication: authenticationOf(request),
    agent: requestedAgent(request),
    version: requestedVersion(request),
    headers,
    http,
  });
  reply.headers(extensionHeaders(context));
  return context;
}

export function requestedAgent(request: FastifyRequest): string | undefined {
  return (request.params as { agent?: string }).agent;
}

/** Reads `A2A-Version` from the headers or the query. The name is case-insensitive in both (specification 3.2.6). */
export function requestedVersion({ headers, query }: FastifyRequest): unknown {
  return headers['a2a-version'] || Object.entries(query as object).find(([name]) => /^a2a-version$/i.test(name))?.[1];
}

export function jsonBody(request: FastifyRequest): unknown {
  if (!/^application\/(.+\+)?json$/.test(essence(request.headers['content-type'] ?? ''))) {
    throw new HttpError(415, 'CONTENT_TYPE_NOT_SUPPORTED', 'Add the header "Content-Type: application/json".');
  }
  return parseJson((request.body as Buffer | undefined) ?? Buffer.alloc(0));
}
