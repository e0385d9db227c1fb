/** What the bindings over HTTP read from a request. */
import type { FastifyReply, FastifyRequest } from 'fastify';
import { parseJson } from '../protocol/json.js';
import type { Logger } from '../runtime/logger.js';
import type { Runtime } from '../runtime/runtime.js';
import type { ServedAgent } from './card.js';
import { essence } from './media-types.js';
import type { Call } from './operations.js';
import { HttpRefusal } from './refusals.js';

/** What a server's routes share. */
export interface Site {
  runtime: Runtime;
  /** By name. The first also answers at the root. */
  agents: Map<string, ServedAgent>;
  logger: Logger;
}

export function agentOf({ agents }: Site, request: FastifyRequest): ServedAgent {
  const { agent: name } = request.params as { agent?: string };
  const served = name === undefined ? agents.values().next().value : agents.get(name);
  if (served) return served;
  throw new HttpRefusal(404, 'METHOD_NOT_FOUND', `No such agent. This server has: ${[...agents.keys()].join(', ')}.`);
}

export function callOf(site: Site, request: FastifyRequest, { raw }: FastifyReply): Call {
  const { agent, url, card } = agentOf(site, request);
  const onLeave = (callback: () => void): void => {
    if (raw.destroyed) callback();
    else raw.once('close', callback);
  };
  return { agent, url, card, runtime: site.runtime, caller: { id: 'local' }, onLeave };
}

export function jsonBody(request: FastifyRequest): unknown {
  if (!/^application\/(.+\+)?json$/.test(essence(request.headers['content-type'] ?? ''))) {
    throw new HttpRefusal(415, 'CONTENT_TYPE_NOT_SUPPORTED', 'Add the header "Content-Type: application/json".');
  }
  return parseJson((request.body as Buffer | undefined) ?? Buffer.alloc(0));
}

/** `Major.Minor`, from the header or the query: a patch number does not count (specification 3.6). Empty if unset. */
export function versionOf(request: FastifyRequest): string {
  const given = request.headers['a2a-version'] || (request.query as Record<string, string | undefined>)['A2A-Version'];
  return String(given ?? '').replace(/^(\d+\.\d+)\.\d+$/, '$1');
}
