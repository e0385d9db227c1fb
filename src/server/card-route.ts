import type { FastifyReply, FastifyRequest } from 'fastify';
import fresh from 'fresh';
import { digest } from '../protocol/ids.js';
import type { AgentCard } from '../protocol/card.js';

/** A card changes only with a restart. */
export function sendCard(card: AgentCard, startedAt: Date, request: FastifyRequest, reply: FastifyReply): void {
  const body = JSON.stringify(card);
  const validators = { etag: `"${digest(body)}"`, 'last-modified': startedAt.toUTCString() };
  reply.headers({ ...validators, 'cache-control': 'max-age=60' });
  void (fresh(request.headers, validators) ? reply.code(304).send() : reply.type('application/json').send(body));
}
