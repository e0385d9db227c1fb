import type { FastifyReply, FastifyRequest } from 'fastify';
import fresh from 'fresh';
import { digest } from '../../util/ids.js';
import { findAgent } from '../context.js';
import { requestedAgent, requestedVersion } from '../http/request.js';
import type { ServerServices } from '../services.js';
import { HTTP_CARD_PATH } from './cards.js';

/**
 * Sends an agent's card in the requested version. An unknown version gets the newest card, which lists the supported
 * ones.
 */
export async function sendCard(services: ServerServices, request: FastifyRequest, reply: FastifyReply): Promise<void> {
  const { cards } = services;
  const served = findAgent(services, requestedAgent(request));
  const httpOnly = request.routeOptions.url?.endsWith(HTTP_CARD_PATH);
  const { card, legacyCard } = await (httpOnly
    ? cards.withoutGrpc(request.raw, served)
    : cards.forRequest(request.raw, served));
  const version = requestedVersion(request) ?? '';
  const body = JSON.stringify(typeof version === 'string' && /^(0\.|$)/.test(version) ? legacyCard : card);
  const validators = { etag: `"${digest(body)}"`, 'last-modified': cards.changedAt.toUTCString() };
  // A card built from one caller's Host header must not reach another caller through a shared cache.
  const caching = cards.useRequestAddress ? 'private, max-age=60' : 'max-age=60';
  const vary = [reply.getHeader('vary') ?? [], 'A2A-Version'].flat().join(', ');
  reply.headers({ ...validators, 'cache-control': caching, vary });
  await (fresh(request.headers, validators) ? reply.code(304).send() : reply.type('application/json').send(body));
}
