import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { inMemory } from '../support/agents.js';
import { mutualTls, openssl } from '../support/certificates.js';
import { requires } from '../support/requires.js';
import { scriptedAgent } from '../support/scripted-agent.js';
import { agentFile, load } from './harness.js';

const flow = (worker, step = '') => `name: flow
workers:
  - name: helper
    capabilities: [help]
    ${worker.replaceAll('\n', '\n    ')}
steps:
  - capability: help
    ${step.replaceAll('\n', '\n    ')}`;
const remote = (url, keys = '') => `a2a: { endpoint: '${url}', ${keys} }`;
const MIRROR = {
  'mirror.js': agentFile('mirror', '(task) => ({ contextId: task.contextId, metadata: task.metadata })'),
};
const LOCAL = 'agent: ./mirror.js';

describe.each([false, true])('contextId and metadata (replay after every operation: %s)', (replay) => {
  test("a worker's read the request, and a step's are laid over them", async () => {
    const worker = `${LOCAL}\ncontextId: '{% task.caller.id %}/{% task.contextId %}'\nmetadata: '{% task.metadata %}'`;
    const step = "metadata: { tier: gold, order: '{% input.data.order %}', gone: '{% input.data.gone %}' }";
    const agent = inMemory(await load(flow(worker, step), MIRROR), { replay });
    const request = { contextId: 'chat', metadata: { tier: 'free', locale: 'de' }, caller: 'ann' };
    const { data } = await agent.send({ order: 7 }, request);
    expect(data).toMatchObject({ contextId: 'ann/chat', metadata: { tier: 'gold', locale: 'de', order: 7 } });
    expect(data.metadata).not.toHaveProperty('gone');
  });

  test("a step's contextId wins, and may differ for each item", async () => {
    const yaml = `${flow(`${LOCAL}\ncontextId: shared`)}
  - forEach: [4, 5]
    steps: [{ capability: help, contextId: '{% item %}' }]`;
    const { data } = await inMemory(await load(yaml, MIRROR), { replay }).send('go');
    expect(data.map(({ contextId }) => contextId)).toEqual(['4', '5']);
  });
});

test.each([
  ["contextId: '{% input.data.chat %}'", '"contextId" must be text, but its expression matched nothing.'],
  ["contextId: '{% input.data %}'", '"contextId" must be text, but its expression gave {"n":1}.'],
  ["metadata: '{% input.data.n %}'", '"metadata" must be a mapping, but its expression gave 1.'],
])('%s fails the task', async (step, text) => {
  const result = await inMemory(await load(flow(LOCAL, step), MIRROR)).send({ n: 1 });
  expect(result).toMatchObject({ state: 'failed', text, data: { code: 'expression_failed' } });
});

test('a remote worker gets its headers and extensions', async () => {
  vi.stubEnv('HELPER_KEY', 'open-sesame');
  onTestFinished(() => void vi.unstubAllEnvs());
  const peer = await scriptedAgent((task) => task.complete('done'));
  const keys = "headers: { X-Team: sales, X-Key: { configKey: helper.key } }, extensions: ['urn:a', 'urn:b']";
  expect((await inMemory(await load(flow(remote(peer.url, keys)))).send('go')).text).toBe('done');
  const [{ headers }] = peer.sends();
  expect(headers).toMatchObject({ 'x-team': 'sales', 'x-key': 'open-sesame' });
  expect(headers['a2a-extensions'].split(/, */)).toEqual(['urn:a', 'urn:b']);
});

test('a silent worker is sent its message again, and only the second answer is relayed', async () => {
  const peer = await scriptedAgent((task) => (task.number === 1 ? task.chunk('draft', 'half') : task.complete('all')));
  const yaml = flow(`${remote(peer.url)}\nidleTimeout: 300ms\nonLost: resend`, 'relay: true\nretry: { delay: 1ms }');
  const result = await inMemory(await load(yaml)).send('go');
  expect(result.state).toBe('completed');
  expect(Object.keys(result.artifacts)).toEqual(['answer', 'result']);
  expect(result.text).toBe('all');
});

test('the next worker takes over a lost task, without what was relayed of it', async () => {
  const lossy = await scriptedAgent((task) => (task.chunk('draft', 'half'), task.forget()));
  const steady = await scriptedAgent((task) => task.complete('all'));
  const yaml = `name: flow
workers:
  - { name: lossy, capabilities: [help], ${remote(lossy.url)} }
  - { name: steady, capabilities: [help], ${remote(steady.url)} }
steps: [{ capability: help, relay: true }]`;
  const result = await inMemory(await load(yaml)).send('go');
  expect(Object.keys(result.artifacts)).toEqual(['answer', 'result']);
  expect(result.text).toBe('all');
});

requires(openssl)('tls', () => {
  const pems = ({ client, server }) => ({
    'ca.pem': client.ca,
    'me.pem': client.cert,
    'me.key': client.key,
    'other.key': server.key,
  });

  test('names the files for mutual TLS', async () => {
    const tls = mutualTls();
    const peer = await scriptedAgent((task) => task.complete('done'), { tls: tls.server });
    const yaml = flow(remote(peer.url, 'tls: { ca: ca.pem, cert: ./me.pem, key: me.key }'));
    expect((await inMemory(await load(yaml, pems(tls))).send('go')).text).toBe('done');
  });

  test.each([
    ['{ cert: me.pem }', 'mutual TLS needs both "cert" and "key".'],
    ['{ cert: me.pem, key: other.key }', 'other.key is not the key of the certificate me.pem.'],
    ['{ ca: me.key }', 'me.key is not a certificate in PEM form.'],
    ['{ ca: gone.pem }', 'The certificate gone.pem cannot be read (ENOENT).'],
  ])('%s is refused', async (tls, message) => {
    const yaml = flow(remote('https://helper.invalid', `tls: ${tls}`));
    await expect(load(yaml, pems(mutualTls()))).rejects.toThrow(`flow.yaml:5: ${message}`);
  });
});

const A2A = remote('http://helper.invalid');
const TOOL = 'mcp: { tool: help, command: helper }';
const withKeys = (keys) => remote('http://helper.invalid', keys);

test.each([
  [`${TOOL}\nrelay: true`, '', '6: "relay" does not apply to the worker "helper": it is an MCP tool'],
  [TOOL, 'metadata: { a: 1 }', '8: "metadata" does not apply to the worker "helper": it is an MCP tool'],
  [`${LOCAL}\nheaders: { a: b }`, '', '6: unknown key "headers"'],
  [A2A, 'onLost: retry', '8: "onLost" must be one of: fail, resend'],
  [A2A, 'idleTimeout: 30', '8: "idleTimeout" must be a duration with its unit'],
  [A2A, 'idleTimeout: 0s', '8: "idleTimeout" must be longer than 0'],
  [A2A, 'relay: yes', '8: "relay" must be true or false'],
  [A2A, 'metadata: [a]', '8: "metadata" must be a mapping, or an expression that gives one'],
  [A2A, 'metadata: input.data', `8: "metadata" must be one expression: '{% input.data %}'`],
  [A2A, "contextId: '{% task.context %}'", '8: task has contextId, metadata, caller, but no "context"'],
  [A2A, "input: '{% task.contextId %}'", '8: task.contextId can be read only in the "contextId" or "metadata"'],
  [`${A2A}\ncontextId: '{% item %}'`, '', '6: the expression reads "item", which is not known here'],
  [withKeys('headers: { X-Id: 007 }'), '', '5: "X-Id" must be text, in quotes if it looks like a number'],
  [withKeys('headers: { X Id: a }'), '', '5: the header "X Id" must be named with'],
  [withKeys('headers: { X-Id: café }'), '', '5: the header "X-Id" must be one line of printable ASCII'],
  [withKeys("headers: { X-Id: '{% input.text %}' }"), '', '5: the header "X-Id" cannot hold an expression'],
  [withKeys('headers: { X-Id: { configKey: no.such } }'), '', '5: the secret "no.such" is missing'],
  [withKeys("extensions: ['urn:a, urn:b']"), '', '5: each item of "extensions" must be one URI'],
])('%j with %j is refused', async (worker, step, message) => {
  await expect(load(flow(worker, step), MIRROR)).rejects.toThrow(`flow.yaml:${message}`);
});
