import type { RequestListener } from 'node:http';
import Fastify, { type FastifyError } from 'fastify';
import { CARD_PATHS } from '../protocol/card.js';
import type { ProtocolError } from '../protocol/errors.js';
import { LIMITS } from '../protocol/limits.js';
import { sendCard } from './card-route.js';
import { agentOf, type Site } from './http-request.js';
import { handleJsonRpc, refuseJsonRpc } from './json-rpc.js';
import { refuseForeign } from './local.js';
import { HttpRefusal, toRefusal } from './refusals.js';

/** Everything that the server answers over HTTP. */
export async function createRoutes(site: Site): Promise<RequestListener> {
  const refusalOf = (error: FastifyError): ProtocolError => malformed(error) ?? toRefusal(error, site.logger);
  const app = Fastify({
    bodyLimit: LIMITS.bodyBytes,
    routerOptions: { ignoreTrailingSlash: true, ignoreDuplicateSlashes: true, maxParamLength: 4096 },
    frameworkErrors: (error, _, reply) => refuseJsonRpc(reply, refusalOf(error)),
  });
  // Each binding reads the bytes itself, to refuse in its own form.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_, body, done) => done(null, body));
  app.addHook('onRequest', (request, _, done) => done(refuseForeign(request.headers)));
  app.setErrorHandler((error: FastifyError, _, reply) => refuseJsonRpc(reply, refusalOf(error)));
  app.setNotFoundHandler(() => {
    const message = `Nothing is here. POST JSON-RPC to an agent's URL, or GET ${CARD_PATHS[0]} below it.`;
    throw new HttpRefusal(404, 'METHOD_NOT_FOUND', message);
  });

  const startedAt = new Date();
  for (const base of ['', '/agents/:agent']) {
    app.post(base || '/', (request, reply) => void handleJsonRpc(site, request, reply));
    for (const path of CARD_PATHS) {
      app.get(base + path, (request, reply) => sendCard(agentOf(site, request).card, startedAt, request, reply));
    }
  }
  await app.ready();
  return (request, response) => app.routing(request, response);
}

/** Fastify's own refusals. */
function malformed({ statusCode = 500 }: FastifyError): HttpRefusal | undefined {
  if (statusCode >= 500) return undefined;
  const message =
    statusCode === 413
      ? `The body is larger than the limit of ${LIMITS.bodyBytes / 2 ** 20} MiB. Send a large file by its URL.`
      : 'The HTTP request is malformed. Check its path, Content-Type and Content-Length.';
  return new HttpRefusal(statusCode, 'INVALID_REQUEST', message);
}
