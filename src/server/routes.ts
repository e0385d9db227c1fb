import type { RequestListener } from 'node:http';
import Fastify, { type FastifyError, type FastifyReply, type FastifyRequest } from 'fastify';
import { CARD_PATHS } from '../protocol/card.js';
import { LIMITS } from '../protocol/limits.js';
import type { Site, Version } from './admission.js';
import { sendCard } from './card-route.js';
import { handleJsonRpc, refuseJsonRpc } from './json-rpc.js';
import { refuseForeign } from './local.js';
import { HttpRefusal, toRefusal } from './refusals.js';
import { addRestRoutes, refuseRest } from './rest.js';

export const JWKS_PATH = '/.well-known/jwks.json';

/** Everything that the server answers over HTTP. `jwks` is there if it signs its cards. */
export async function createRoutes(site: Site, jwks: object | undefined): Promise<RequestListener> {
  function refuse(error: FastifyError, request: FastifyRequest, reply: FastifyReply): void {
    const refusal = error instanceof HttpRefusal ? error : (malformed(error) ?? toRefusal(error, site.logger));
    // What has reached no route is answered in the form that its path suggests.
    const { rest = /\/(message|tasks)\b/.test(request.url) ? '1.0' : undefined } = request.routeOptions.config as {
      rest?: Version | false;
    };
    if (rest) refuseRest(reply, refusal, rest);
    else refuseJsonRpc(reply, refusal);
  }
  const app = Fastify({
    bodyLimit: LIMITS.bodyBytes,
    routerOptions: { ignoreTrailingSlash: true, ignoreDuplicateSlashes: true, maxParamLength: 4096 },
    frameworkErrors: refuse,
  });
  // Each binding reads the bytes itself, to refuse in its own form.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_, body, done) => done(null, body));
  app.addHook('onRequest', (request, _, done) => done(refuseForeign(request.raw) ?? refuseSpent(request)));
  app.setErrorHandler(refuse);
  app.setNotFoundHandler(() => {
    const message = `Nothing is here. POST JSON-RPC to an agent's URL, or GET ${CARD_PATHS[0]} below it.`;
    throw new HttpRefusal(404, 'METHOD_NOT_FOUND', message);
  });

  const startedAt = new Date();
  for (const base of ['', '/agents/:agent']) {
    app.post(base || '/', { config: { rest: false } }, (request, reply) => void handleJsonRpc(site, request, reply));
    addRestRoutes(app, base, site);
    // Some clients take any URL with a path for the card's own.
    for (const path of [...CARD_PATHS, ...(base ? [''] : [])]) {
      app.get(base + path, (request, reply) => sendCard(site, startedAt, request, reply));
    }
  }
  if (jwks) app.get(JWKS_PATH, (_, reply) => void reply.header('cache-control', 'max-age=60').send(jwks));
  await app.ready();
  return (request, response) => app.routing(request, response);
}

/** In an application's server, a body parser may have come first. We would wait for that body for ever. */
function refuseSpent({ raw }: FastifyRequest): HttpRefusal | undefined {
  if (!raw.readableEnded) return undefined;
  return new HttpRefusal(
    500,
    'INTERNAL',
    "The request's body has been read already. Mount Baton before any body parser.",
  );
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
