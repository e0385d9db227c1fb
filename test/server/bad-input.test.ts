import { once } from 'node:events';
import { request } from 'node:http';
import { serve } from 'baton-a2a';
import { describe, expect, test } from 'vitest';
import { agentOf, serving } from '../support/agents.js';
import { call, post, rpc, userMessage } from '../support/rpc.js';

const envelope = (params, method = 'SendMessage') => ({ jsonrpc: '2.0', id: 7, method, params });
const withMessage = (fields) => envelope({ message: { ...userMessage('hi'), ...fields } });
const withPart = (part) => withMessage({ parts: [part] });
const nested = (depth) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));

test.each([
  ['broken JSON', '{"jsonrpc":', -32700, /not JSON/],
  ['no body', '', -32700, /not JSON/],
  ['bytes that are not UTF-8', Buffer.from('"caf\xe9"', 'latin1'), -32700, /UTF-8/],
  ['a batch', [envelope({})], -32600, /batches/],
  ['no jsonrpc', { id: 1, method: 'GetTask' }, -32600, /^jsonrpc/],
  ['an object as id', { ...envelope({}), id: {} }, -32600, /^id/],
  ['no method', { jsonrpc: '2.0', id: 1 }, -32600, /^method/],
  ['an unknown method', envelope({}, 'constructor'), -32601, /SendMessage/],
  ['params as an array', envelope([]), -32602, /^params: must be an object/],
  ['no message', envelope({}), -32602, /^message: is required/],
  ['no messageId', withMessage({ messageId: undefined }), -32602, /^message.messageId: is required/],
  ['a long id', withMessage({ contextId: 'x'.repeat(257) }), -32602, /^message.contextId: .*256/],
  ['a wrong role', withMessage({ role: 'user' }), -32602, /^message.role: must be ROLE_USER/],
  ['no parts', withMessage({ parts: [] }), -32602, /^message.parts: must not be empty/],
  ['too many parts', withMessage({ parts: Array(10_001).fill({}) }), -32602, /^message.parts: .*10000 items$/],
  ['an empty part', withPart({}), -32602, /^message.parts\[0\]: must have exactly one/],
  ['a part with two contents', withPart({ text: 'a', data: 1 }), -32602, /exactly one/],
  ['text that is an object', withPart({ text: {} }), -32602, /^message.parts\[0\].text: must be a string/],
  ['bad base64', withPart({ raw: 'not base64!' }), -32602, /raw: must be base64/],
  ['a bad URL', withPart({ url: 'nowhere' }), -32602, /url: must be a URL/],
  ['deep nesting', withPart({ data: nested(60) }), -32600, /limit of 64/],
  ['a bad deadline', withMessage({ metadata: { deadline: 'soon' } }), -32602, /^message.metadata.deadline: .*ISO/],
  [
    'a quoted boolean',
    envelope({ message: userMessage('hi'), configuration: { returnImmediately: 'false' } }),
    -32602,
    /^configuration.returnImmediately/,
  ],
  ['an unknown task', withMessage({ taskId: 'none' }), -32001, /no task/],
  ['a negative historyLength', envelope({ id: 'a', historyLength: -1 }, 'GetTask'), -32602, /^historyLength/],
  ['a made-up page token', envelope({ pageToken: 'MTIzIGFiYw' }, 'ListTasks'), -32602, /^pageToken/],
  ['a page too large', envelope({ pageSize: 101 }, 'ListTasks'), -32602, /^pageSize: .*1 to 100/],
  ['an unknown state', envelope({ status: 'done' }, 'ListTasks'), -32602, /^status/],
  ['a card that is not there', envelope({}, 'GetExtendedAgentCard'), -32004, /extended card/],
])('%s is refused, and nothing is stored', async (_, body, code, message) => {
  const { url } = await serving(() => 'ok');
  const { error } = await (await post(url, body)).json();
  expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
  expect(error.data[0]).toMatchObject({ '@type': 'type.googleapis.com/google.rpc.ErrorInfo' });
  expect((await call(url, 'ListTasks', {})).totalSize).toBe(0);
});

test('what is just inside the limits is taken, with a byte-order mark too', async () => {
  const { url } = await serving((task) => task.files[0].raw.length);
  const raw = 'AAAA'.repeat(4 * 2 ** 20 - 1000);
  const body = withMessage({ parts: [{ raw }, { data: nested(59) }, { text: '\\"['.repeat(99) }] });
  const { id, result } = await (await post(url, `\ufeff${JSON.stringify(body)}`)).json();
  expect([id, result.task.artifacts[0].parts]).toEqual([7, [{ data: raw.length }]]);
});

test('a message that does not fit its task changes nothing', async () => {
  const server = await serving((task) => ({ ask: () => task.ask('?'), sleep: () => task.sleep('1h') })[task.text]?.());
  const [asking, finished] = [(await server.send('ask')).task, (await server.send('done')).task];
  const sleeping = await server.start('sleep');
  await expect(server.send('x', { taskId: asking.id, contextId: 'other' })).rejects.toMatchObject({
    code: -32602,
    data: [{}, { fieldViolations: [{ field: 'message.contextId' }] }],
  });
  await expect(server.send('x', { taskId: finished.id })).rejects.toMatchObject({ code: -32004 });
  await expect(server.send('x', { taskId: sleeping })).rejects.toMatchObject({ code: -32004 });
  expect((await rpc(server.url, 'CancelTask', { id: finished.id })).error.code).toBe(-32002);
  expect((await rpc(server.url, 'SubscribeToTask', { id: finished.id })).error.code).toBe(-32004);
  expect([await server.get(asking.id), await server.get(finished.id)]).toEqual([asking, finished]);
});

test('the version comes from the header or the query', async () => {
  const { url } = await serving(() => 'ok');
  const list = (version, query = '') => rpc(url + query, 'ListTasks', {}, { headers: { 'a2a-version': version } });
  expect((await list('')).error).toMatchObject({
    code: -32009,
    message: expect.stringContaining('"A2A-Version: 1.0"'),
  });
  expect((await list('2.0')).error).toMatchObject({ code: -32009, message: expect.stringContaining('2.0 is not') });
  expect(await list('1.0.3')).toHaveProperty('result');
  expect(await list('', '/?A2A-Version=1.0')).toHaveProperty('result');
});

describe('over HTTP', () => {
  test.each([
    ['a body past the limit, unread', '/', { 'content-length': 2 ** 24 + 1 }, 413, /16 MiB/],
    ['a form', '/', { 'content-type': 'application/x-www-form-urlencoded' }, 415, /Content-Type/],
    ['a foreign Host', '/', { host: 'localhost.example.com' }, 403, /Host/],
    ['a foreign Origin', '/', { origin: 'https://example.com' }, 403, /Origin/],
    ['an unknown agent', '/agents/none', {}, 404, /has: subject/],
    ['an unknown path', '/none', {}, 404, /Nothing is here/],
    ['a broken path', '/agents/%zz', {}, 400, /malformed/],
  ])('%s', async (_, path, headers, status, message) => {
    const { url } = await serving(() => 'ok');
    const sent = request(url + path, { method: 'POST', headers: { 'content-type': 'application/json', ...headers } });
    const [response] = await once(sent.end('{}'), 'response');
    expect(response.statusCode).toBe(status);
    expect(JSON.parse((await response.toArray()).join('')).error.message).toMatch(message);
  });
});

test.each([
  [{ agents: [] }, /Name an agent/],
  [{ agents: [agentOf(() => 1), agentOf(() => 2)] }, /Two agents have the name "subject"/],
  [{ host: '0.0.0.0' }, /would be public.*--allow-anonymous/],
  [{ port: 70_000 }, /port/],
  [{ concurrency: 0 }, /concurrency/],
])('serve() refuses wrong options: %#', async (options, message) => {
  await expect(serve({ agents: [agentOf(() => 1)], port: 0, db: ':memory:', ...options })).rejects.toThrow(message);
});
