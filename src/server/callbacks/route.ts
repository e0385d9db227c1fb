/**
 * This folder is the route at which other systems POST signals, and `read-signal.ts` makes a signal of such a request.
 * The token in the path is the only credential, so nothing here may log it or put it in a label.
 */
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { ProtocolError } from '../../protocol/errors.js';
import { LIMITS } from '../../protocol/limits.js';
import { CALLBACKS_PATH } from '../../runtime/callbacks.js';
import { noRoomForSignal, sendSignal, type SignalRequest } from '../../runtime/signals.js';
import { sendRestError } from '../bindings/index.js';
import { HttpError, toProtocolError } from '../errors.js';
import { readBody } from '../http/body.js';
import { countByNetwork, onCloseOf } from '../http/request.js';
import { startHttpTelemetry, telemetryOf } from '../observe/request-telemetry.js';
import type { ServerServices } from '../services.js';
import { readSignal } from './read-signal.js';

type Address = Pick<SignalRequest, 'taskId' | 'name'>;

/** `scope` must be a Fastify plugin of its own. A wrong token gets `notFound`, as any unknown path does. */
export function addCallbackRoute(scope: FastifyInstance, services: ServerServices, notFound: () => Error): void {
  // The body is left unread until the token and the limits have been checked.
  scope.removeAllContentTypeParsers();
  scope.addContentTypeParser('*', (_request, _body, done) => done(null));
  scope.route<{ Params: { token: string } }>({
    method: ['POST', 'GET', 'HEAD', 'PUT', 'PATCH', 'DELETE'],
    url: `${CALLBACKS_PATH}/:token`,
    handler(request, reply) {
      const address = services.node.services.callbacks?.read(request.params.token);
      if (!address) throw notFound();
      startHttpTelemetry(services.monitor, 'callback', reply.raw);
      telemetryOf(request.raw)?.setOperation('signal');
      deliver(services, address, request, reply).then(
        () => void reply.code(202).send(),
        (error: unknown) => sendRestError(reply, toProtocolError(error, services.logger), '1.0'),
      );
    },
  });
}

async function deliver(
  services: ServerServices,
  { taskId, name }: Address,
  request: FastifyRequest,
  reply: FastifyReply,
): Promise<void> {
  const { limiter, bodyTimeout } = services.settings;
  const { store, feed } = services.node.services;
  const { countBytes, countDuring } = limiter.openRequest(onCloseOf(reply));
  await countByNetwork(services, 'callbacks', request);
  if (request.method !== 'POST') {
    throw new HttpError(405, 'INVALID_REQUEST', 'Only a POST sends a signal.', { headers: { allow: 'POST' } });
  }
  const body = await readBody(request.raw, bodyTimeout, countBytes, LIMITS.signalBytes);
  const signal = await readSignal(request.headers, body);
  if (feed.closed) throw new ProtocolError('UNAVAILABLE', 'The server is stopping. Try again.');

  const idempotencyKey = signal.headers['idempotency-key'] || undefined;
  const { outcome } = await countDuring(sendSignal(store, feed, { taskId, name, signal, idempotencyKey }));
  if (outcome === 'full') throw noRoomForSignal();
  // The token is genuine, so a task that is missing has ended and been deleted.
  if (outcome === 'finished' || outcome === 'missing') {
    throw new HttpError(410, 'UNSUPPORTED_OPERATION', 'The task has ended, and takes no more signals.');
  }
}
