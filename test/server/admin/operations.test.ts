/** The routes below /admin/v1. test/admin/ has what each operation does. */
import { once } from 'node:events';
import { request } from 'node:http';
import { Validator } from '@seriousme/openapi-schema-validator';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { expect, test } from 'vitest';
import { ADMIN_OPERATIONS } from '../../../src/admin/operations/index.js';
import { latch } from '../../support/agents.js';
import { collect, stream } from '../../support/rpc.js';
import { adminServer, keyOf } from './harness.js';

const sleep = (task) => task.sleep('1h');

test('the OpenAPI document is valid, and the answers fit it', async () => {
  const { as, send } = await adminServer(sleep);
  const { id } = await send('Hello');
  const validator = new Validator();
  expect(await validator.validate((await as('reading', '/admin/v1/openapi.json')).json)).toEqual({ valid: true });
  const { paths, security } = validator.resolveRefs();
  expect(security).toEqual([{ apiKey: [] }]);
  expect(Object.keys(paths)).toEqual([...new Set(ADMIN_OPERATIONS.flatMap((each) => each.paths))]);

  const ajv = addFormats(new Ajv2020());
  const fits = ({ content }, value) =>
    expect(ajv.validate(content['application/json'].schema, value), ajv.errorsText()).toBe(true);
  const operationIds = [];
  for (const [path, methods] of Object.entries(paths)) {
    for (const { operationId, parameters, requestBody, responses } of Object.values(methods)) {
      operationIds.push(operationId);
      const inPath = parameters.filter((each) => each.in === 'path').map(({ name }) => `{${name}}`);
      expect(inPath).toEqual(path.match(/{\w+}/g) ?? []);
      const ofOne = operationId === 'signal' ? { name: 'paid', data: [1] } : {};
      const body = requestBody && (inPath.length > 0 ? ofOne : { caller: 'key:ordinary', yes: true });
      if (body) fits(requestBody, body);
      const { status, json } = await as('admin', `/admin/v1${path.replace('{id}', id)}`, body);
      fits(responses[status] ?? responses.default, json);
    }
  }
  expect(new Set(operationIds).size).toBe(operationIds.length);
  expect(paths['/tasks'].get.parameters).toContainEqual(
    expect.objectContaining({ name: 'limit', in: 'query', schema: expect.objectContaining({ type: 'integer' }) }),
  );
});

test('a wrong request names its fault, and changes nothing', async () => {
  const { as, send, logged } = await adminServer(sleep);
  const { id } = await send('Hello');
  const all = { agent: 'subject', yes: true };
  for (const [path, body, status, message] of [
    ['/tasks?state=stuck', undefined, 400, 'state: must be one of'],
    ['/tasks?state=failed&state=paused', undefined, 400, 'state: must be given only once'],
    ['/tasks?stat=failed', undefined, 400, '"stat"'],
    ['/tasks/100%', undefined, 400, 'malformed'],
    ['/tasks/unknown%00', undefined, 404, 'no such task'],
    ['/nothing', {}, 404, 'openapi.json'],
    [`/tasks/${id}/cancel`, undefined, 404, 'Nothing is here'],
    ['/tasks/cancel?state=failed', all, 400, 'state: belongs in the body'],
    ['/tasks/cancel', { ...all, stat: 'failed' }, 400, '"stat"'],
    ['/tasks/cancel', { ...all, yes: 'true' }, 400, 'yes: must be true or false'],
    ['/tasks/cancel', { yes: true }, 400, 'id: is required'],
    ['/tasks//cancel', all, 400, 'id: must not be empty'],
    ['/tasks/other/cancel', { id }, 400, 'id: is already given'],
    [`/tasks/${id}/cancel`, [], 400, 'must be a JSON object'],
    [`/tasks/${id}/cancel`, '{', 400, 'not JSON'],
    [`/tasks/${id}/cancel`, '['.repeat(10_000), 400, 'nests deeper'],
  ]) {
    expect(await as('admin', `/admin/v1${path}`, body), path).toMatchObject({
      status,
      json: { message: expect.stringContaining(message) },
    });
  }
  expect((await as('admin', `/admin/v1/tasks/${id}/cancel`, '')).json).toMatchObject({ changed: true });
  expect(logged.filter(({ level }) => level === 'error')).toEqual([]);
});

test('a body that is too large or too slow is refused, and a stranger is refused before any is read', async () => {
  const { url } = await adminServer(sleep, { limits: { bodyTimeout: 50 } });
  async function statusWithoutBody(caller, length) {
    const headers = { 'x-api-key': keyOf(caller), 'content-type': 'application/json', 'content-length': length };
    const sent = request(`${url}/admin/v1/tasks/cancel`, { method: 'POST', headers });
    sent.flushHeaders();
    const [{ statusCode }] = await once(sent, 'response');
    sent.destroy();
    return statusCode;
  }
  expect(await statusWithoutBody('admin', 2 ** 30)).toBe(413);
  expect(await statusWithoutBody('admin', 10)).toBe(408);
  expect(await statusWithoutBody('unknown', 10)).toBe(401);
});

test('each operator has the rate limit of a caller, and wrong keys that of their network', async () => {
  const { as } = await adminServer(sleep, { limits: { requestsPerSecond: 2 } });
  for (const caller of ['reading', 'unknown']) {
    const answers = await Promise.all(Array.from({ length: 10 }, () => as(caller, '/admin/v1/tasks')));
    expect(answers.find(({ status }) => status === 429).headers.get('retry-after')).toBe('1');
  }
  expect((await as('admin', '/admin/v1/tasks')).status).toBe(200);
});

test("an action reaches the node's followers and scheduler with no poll", async () => {
  const [began, aborted] = [latch(), latch()];
  let runs = 0;
  const work = ({ signal }) => (runs++ > 0 ? 'done' : (began.open(), once(signal, 'abort').then(aborted.open)));
  // A store in memory hears of no other process, and this lease's first heartbeat is hours away.
  const { as, send, url, asOwner } = await adminServer((task) => task.step('work', work), {
    db: ':memory:',
    claimLife: '1d',
  });
  const { id } = await send('Hello');
  await began.opened;
  const events = stream(url, 'SubscribeToTask', { id }, asOwner);
  await events.next();
  await as('admin', `/admin/v1/tasks/${id}/cancel`, {});
  expect((await collect(events)).at(-1).statusUpdate.status.state).toBe('TASK_STATE_CANCELED');
  await aborted.opened;

  const retry = (await as('admin', `/admin/v1/tasks/${id}/retry`, {})).json;
  await expect.poll(async () => (await as('admin', `/admin/v1/tasks/${retry.id}`)).json.state).toBe('completed');
});
