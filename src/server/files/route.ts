/**
 * This folder serves saved files. This file is the route of a file's URL, `headers.ts` decides what a response says, and
 * `downloads.ts` sends it. The token in the path is the only credential, so nothing here may log it or put it in a label.
 */
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { FILES_PATH } from '../../runtime/files/urls.js';
import { sendRestError } from '../bindings/index.js';
import { toProtocolError } from '../errors.js';
import { countByNetwork, networkKey, onCloseOf } from '../http/request.js';
import { startHttpTelemetry, telemetryOf } from '../observe/request-telemetry.js';
import type { ServerServices } from '../services.js';

type FileRequest = FastifyRequest<{ Params: { token: string } }>;

/** A token that names no file gets `notFound`, as any unknown path does. */
export function addFileRoute(app: FastifyInstance, services: ServerServices, notFound: () => Error): void {
  app.route({
    method: ['GET', 'HEAD'],
    url: `${FILES_PATH}/:token`,
    async handler(request: FileRequest, reply) {
      startHttpTelemetry(services.monitor, 'file', reply.raw);
      telemetryOf(request.raw)?.setOperation('download');
      const found = await download(services, request, reply).catch((error: unknown) => {
        sendRestError(reply, toProtocolError(error, services.logger), '1.0');
        return true;
      });
      if (!found) throw notFound();
      return reply;
    },
  });
}

async function download(services: ServerServices, request: FileRequest, reply: FastifyReply): Promise<boolean> {
  const onClose = onCloseOf(reply);
  const { countBytes } = services.settings.limiter.openRequest(onClose);
  await countByNetwork(services, 'files', request);
  const limitKey = networkKey(services, 'files', request);
  return services.downloads.send(request.params.token, reply, { limitKey, countBytes, onClose });
}
