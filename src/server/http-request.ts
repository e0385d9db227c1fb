/** What the bindings over HTTP read from a request. */
import type { TLSSocket } from 'node:tls';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { parseJson } from '../protocol/json.js';
import { admit, extensionHeaders, type Call, type Site } from './admission.js';
import { passGate, type Pass } from './gate.js';
import { essence } from './media-types.js';
import { HttpRefusal } from './refusals.js';

/** Not a WeakMap, whose values outlive every minor garbage collection. */
const PASS = Symbol('pass');
type Knocked = FastifyRequest & { [PASS]: Pass };

export async function knock(site: Site, request: FastifyRequest, { raw }: FastifyReply): Promise<void> {
  const socket = request.raw.socket as Partial<TLSSocket>;
  (request as Knocked)[PASS] = await passGate(site, {
    headers: request.headers,
    remoteAddress: socket.remoteAddress,
    certificate: socket.authorized ? socket.getPeerCertificate?.() : undefined,
    onLeave(callback) {
      if (raw.destroyed) callback();
      else raw.on('close', callback);
    },
  });
}

/** For a request that has knocked. */
export function passOf(request: FastifyRequest): Pass {
  return (request as Knocked)[PASS];
}

export function admitRequest(site: Site, request: FastifyRequest, reply: FastifyReply): Call {
  const { headers, raw: http } = request;
  const call = admit(site, {
    pass: passOf(request),
    agent: agentNamed(request),
    version: versionNamed(request),
    headers,
    http,
  });
  reply.headers(extensionHeaders(call));
  return call;
}

export function agentNamed(request: FastifyRequest): string | undefined {
  return (request.params as { agent?: string }).agent;
}

/** The name's case does not count, in the query either (specification 3.2.6). */
export function versionNamed({ headers, query }: FastifyRequest): unknown {
  return headers['a2a-version'] || Object.entries(query as object).find(([name]) => /^a2a-version$/i.test(name))?.[1];
}

export function jsonBody(request: FastifyRequest): unknown {
  if (!/^application\/(.+\+)?json$/.test(essence(request.headers['content-type'] ?? ''))) {
    throw new HttpRefusal(415, 'CONTENT_TYPE_NOT_SUPPORTED', 'Add the header "Content-Type: application/json".');
  }
  return parseJson((request.body as Buffer | undefined) ?? Buffer.alloc(0));
}
