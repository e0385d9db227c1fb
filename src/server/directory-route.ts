import type { FastifyReply, FastifyRequest } from 'fastify';
import fresh from 'fresh';
import { digest } from '../protocol/ids.js';
import type { Site } from './admission.js';
import { knock } from './http-request.js';

/** Lists the server's agents. Unlike a card, the list is only for callers who may sign in. */
export async function sendDirectory(site: Site, request: FastifyRequest, reply: FastifyReply): Promise<void> {
  await knock(site, request, reply);
  const { cards } = site;
  const served = await Promise.all(Array.from(cards.agents.values(), (each) => cards.asSeenBy(request.raw, each)));
  const agents = served.map(({ agent: { name, description }, url }) => ({ name, description, url }));
  const body = JSON.stringify({ agents });
  const etag = `"${digest(body)}"`;
  reply.headers({ etag, 'cache-control': 'private, max-age=60' });
  await (fresh(request.headers, { etag }) ? reply.code(304).send() : reply.type('application/json').send(body));
}
