/** The routes below `/console/api`, which give the console's views their data. `admin/api.ts` declares the results. */
import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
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
import { authenticationOf } from '../http/request.js';
import { operatorOf } from './access.js';
import { addApprovalRoutes } from './approval-routes.js';
import { CONSOLE_PATH, type AdminOptions } from './options.js';
import { sendPart } from './send-part.js';
import { describeSession } from './sign-in/index.js';
import type { Sessions } from './sign-in/sessions.js';
import { validate } from './validate.js';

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
const RETRY = z
  .strictObject({
    taskId: z.string().optional(),
    delivery: z.strictObject({ kind: z.enum(['webhook', 'kafka', 'cancel']), id: z.string() }).optional(),
  })
  .refine(({ taskId, delivery }) => !delivery || taskId !== undefined, { path: ['delivery'], error: 'needs a taskId' });

const IDS = z.object({ id: z.union([z.string().transform((id) => [id]), z.array(z.string()).max(100)]).default([]) });
const AFTER = z.object({ after: wholeNumber.default(0) });

type WithParams<Name extends string> = { Params: Record<Name, string> };

export function addConsoleRoutes(api: FastifyInstance, options: AdminOptions, sessions: Sessions): void {
  const { store, db, served, prefix, withWritableStore } = options;
  const partsPath = (taskId: string): string =>
    `${prefix}${CONSOLE_PATH}/api/tasks/${encodeURIComponent(taskId)}/parts`;
  const queries = adminQueries(store);
  const tasks = new Tasks({ store, served, partsPath }, queries);
  const runs = new Runs(store, queries, tasks);
  const overviews = new Overviews(store, queries);

  api.get('/session', { config: { access: 'any-scope' } }, (request) => describeSession(options, sessions, request));
  addApprovalRoutes(api, options);
  api.get('/agents', () => listAgents(db, served, queries));
  api.get('/overview', ({ query }) =>
    overviews.of(validate(z.object({ range: z.enum(RANGES).default('1h') }), query).range),
  );
  api.get('/tasks', ({ query }) => {
    // A form field that was left empty does not filter.
    const given = Object.entries(query as object).filter(([, value]) => value !== '');
    return tasks.list(validate(FILTER, Object.fromEntries(given)));
  });
  api.get('/task-rows', ({ query }) => tasks.byIds(validate(IDS, query).id));
  api.get<WithParams<'id'>>('/tasks/:id', ({ params }) => tasks.detail(params.id));
  api.get<WithParams<'id'>>('/tasks/:id/log', ({ params, query }) =>
    tasks.log(params.id, validate(AFTER, query).after),
  );
  api.get<WithParams<'id'>>('/tasks/:id/log/:seq', ({ params }) =>
    tasks.entry(params.id, validate(z.object({ seq: wholeNumber }), params).seq),
  );
  api.get<WithParams<'id'>>('/tasks/:id/messages', ({ params, query }) =>
    tasks.messages(params.id, validate(AFTER, query).after),
  );
  api.get<WithParams<'id'>>('/tasks/:id/parts/messages/:seq/:message/:part', async ({ params, query }, reply) => {
    const place = validate(z.object({ seq: wholeNumber, message: wholeNumber, part: wholeNumber }), params);
    return sendPart(reply, await tasks.messagePart(params.id, place), 'message', 'download' in (query as object));
  });
  // The digest only gives a part that has been replaced a new address, so that browsers load it again.
  api.get<WithParams<'id'>>('/tasks/:id/parts/:artifact/:part/:digest?', async ({ params, query }, reply) => {
    const indexes = validate(z.object({ artifact: wholeNumber, part: wholeNumber }), params);
    const artifact = (await tasks.artifacts(params.id))[indexes.artifact] ?? throwNotFound('artifact');
    return sendPart(reply, artifact.parts[indexes.part], artifact.name || 'artifact', 'download' in (query as object));
  });
  // The page may load only from its own origin, which a file's URL need not have. Approvers see files too.
  api.route<WithParams<'token'>>({
    method: ['GET', 'HEAD'],
    url: '/files/:token',
    config: { access: 'any-scope' },
    handler: async (request, reply) =>
      (await options.downloads.send(request.params.token, reply, authenticationOf(request)))
        ? reply
        : throwNotFound('file'),
  });
  api.get<WithParams<'id'>>('/runs/:id', ({ params }) => runs.diagram(params.id));
  api.get<WithParams<'id' | 'arrow'>>('/runs/:id/arrows/:arrow', ({ params }) => runs.line(params.id, params.arrow));
  api.get('/deliveries', () => listDeliveries(store, queries));
  api.post('/deliveries/retry', async (request) => {
    const { operator } = operatorOf(options, request);
    const { taskId, delivery } = validate(RETRY, request.body);
    return { retried: await withWritableStore((writable) => retryDeliveries(writable, operator, taskId, delivery)) };
  });
  // Without this route, an unknown API path would get the page.
  api.get('/*', (_, reply) => reply.callNotFound());
}
