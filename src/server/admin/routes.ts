import type { RequestListener } from 'node:http';
import Fastify, { type FastifyError, type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Problem } from '../../admin/api.js';
import {
  adminQueries,
  listAgents,
  listDeliveries,
  Overviews,
  RANGES,
  retryDeliveries,
  Runs,
  Tasks,
  throwNotFound,
} from '../../admin/index.js';
import { TASK_STATES } from '../../protocol/states.js';
import { StoreUnavailable } from '../../store/unavailable.js';
import { HttpError, httpStatusOf, toProtocolError } from '../errors.js';
import { guardAll, guardApi } from './guard.js';
import { CONSOLE_PATH, type ConsoleOptions } from './options.js';
import { addPage } from './page.js';
import { sendPart } from './send-part.js';
import { validate } from './validate.js';

/** This replaces the store's own message, which is about a failed write, because the console mostly reads. */
const STORE_UNAVAILABLE = 'The store is not answering: it may be down, or its disk may be full.';

const wholeNumber = z
  .string()
  .regex(/^\d{1,15}$/, 'must be a whole number')
  .transform(Number);
const FILTER = z.object({
  agent: z.string().optional(),
  state: z.enum([...TASK_STATES, 'asking']).optional(),
  context: z.string().optional(),
  since: wholeNumber.optional(),
  until: wholeNumber.optional(),
  page: wholeNumber.optional(),
});

type WithParams<Name extends string> = { Params: Record<Name, string> };

/** Creates the console's request handler. It is a Fastify instance of its own, apart from the one for agents. */
export async function createConsole(options: ConsoleOptions): Promise<RequestListener> {
  function refuse(error: FastifyError, request: FastifyRequest, reply: FastifyReply): void {
    const { statusCode = 500 } = error;
    const own = statusCode < 500 ? new HttpError(statusCode, 'INVALID_REQUEST', 'The request is malformed.') : error;
    const refusal = guardAll(request, reply) ?? toProtocolError(own, options.logger);
    const message = error instanceof StoreUnavailable ? STORE_UNAVAILABLE : refusal.message;
    void reply.code(httpStatusOf(refusal)).send({ message } satisfies Problem);
  }
  // A caller chooses the correlation id, which may be very long once it is percent-encoded.
  const app = Fastify({ routerOptions: { maxParamLength: 4096 }, frameworkErrors: refuse });
  app.setErrorHandler(refuse);
  app.addHook('onRequest', (request, reply, done) => done(guardAll(request, reply)));
  app.setNotFoundHandler(() => {
    throw new HttpError(404, 'METHOD_NOT_FOUND', `Nothing is here. The console is at ${CONSOLE_PATH}/.`);
  });

  await app.register(
    (api, _, done) => {
      addApi(api, options);
      done();
    },
    { prefix: `${CONSOLE_PATH}/api` },
  );
  await addPage(app);
  await app.ready();
  return (request, response) => app.routing(request, response);
}

function partsPath(taskId: string): string {
  return `${CONSOLE_PATH}/api/tasks/${encodeURIComponent(taskId)}/parts`;
}

function addApi(api: FastifyInstance, options: ConsoleOptions): void {
  const { store, db, served } = options;
  const withWritableStore = options.withWritableStore ?? ((action) => action(store));
  const queries = adminQueries(store);
  const tasks = new Tasks({ store, served, partsPath }, queries);
  const runs = new Runs(store, queries, tasks);
  const overviews = new Overviews(queries);
  api.addHook('onRequest', (request, _, done) => done(guardApi(request)));

  api.get('/agents', () => listAgents(db, served, queries));
  api.get('/overview', ({ query }) =>
    overviews.of(validate(z.object({ range: z.enum(RANGES).default('1h') }), query).range),
  );
  api.get('/tasks', ({ query }) => {
    // A form field that was left empty does not filter.
    const given = Object.entries(query as object).filter(([, value]) => value !== '');
    return tasks.list(validate(FILTER, Object.fromEntries(given)));
  });
  api.get<WithParams<'id'>>('/tasks/:id', ({ params }) => tasks.detail(params.id));
  api.get<WithParams<'id'>>('/tasks/:id/log', ({ params, query }) =>
    tasks.log(params.id, validate(z.object({ after: wholeNumber.default(0) }), query).after),
  );
  api.get<WithParams<'id'>>('/tasks/:id/log/:seq', ({ params }) =>
    tasks.entry(params.id, validate(z.object({ seq: wholeNumber }), params).seq),
  );
  api.get<WithParams<'id'>>('/tasks/:id/parts/:artifact/:part', async ({ params, query }, reply) => {
    const indexes = validate(z.object({ artifact: wholeNumber, part: wholeNumber }), params);
    const artifact = (await tasks.artifacts(params.id))[indexes.artifact] ?? throwNotFound('artifact');
    return sendPart(reply, artifact, indexes.part, 'download' in (query as object));
  });
  api.get<WithParams<'id'>>('/runs/:id', ({ params }) => runs.diagram(params.id));
  api.get<WithParams<'id' | 'arrow'>>('/runs/:id/arrows/:arrow', ({ params }) => runs.line(params.id, params.arrow));
  api.get('/deliveries', () => listDeliveries(store, queries));
  api.post('/deliveries/retry', async ({ body }) => {
    const { taskId } = validate(z.strictObject({ taskId: z.string().optional() }), body);
    return { retried: await withWritableStore((writable) => retryDeliveries(writable, taskId)) };
  });
  // Without this route, an unknown API path would get the page.
  api.get('/*', (_, reply) => reply.callNotFound());
}
