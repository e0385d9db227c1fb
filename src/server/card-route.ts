import type { FastifyReply, FastifyRequest } from 'fastify';
import fresh from 'fresh';
import { digest } from '../protocol/ids.js';
import { findAgent, type Site } from './admission.js';
import { agentNamed, versionNamed } from './http-request.js';

/** A card changes only with a restart. A version that we do not know gets the newest, which lists those that we do. */
export function sendCard(site: Site, startedAt: Date, request: FastifyRequest, reply: FastifyReply): void {
  const { card, legacyCard } = findAgent(site, agentNamed(request));
  const version = versionNamed(request) ?? '';
  const body = JSON.stringify(typeof version === 'string' && /^(0\.|$)/.test(version) ? legacyCard : card);
  const validators = { etag: `"${digest(body)}"`, 'last-modified': startedAt.toUTCString() };
  reply.headers({ ...validators, 'cache-control': 'max-age=60', vary: 'A2A-Version' });
  void (fresh(request.headers, validators) ? reply.code(304).send() : reply.type('application/json').send(body));
}
