/** Replies that real agents give, and replies that must be refused. */
import { connect } from 'baton-a2a';
import { describe, expect, test, vi } from 'vitest';
import { openTransport, findCard } from '../../../src/client/discovery.js';
import { collect } from '../../support/rpc.js';
import { cardAt, failureOf, NO_RETRY, plainServer } from '../harness.js';

vi.mock('../../../src/client/reply-limits.js', async (original) => ({
  ...(await original()),
  MAX_REPLY_BYTES: 4 * 2 ** 20,
}));

const REST = { binding: 'HTTP+JSON', version: '1.0' };
const WORKING = { task: { id: 't', contextId: 'c', status: { state: 'TASK_STATE_WORKING' } } };
const done = (fields) => ({ id: 't', contextId: 'c', status: { state: 'TASK_STATE_COMPLETED' }, ...fields });
const withParts = (...parts) => done({ artifacts: [{ artifactId: 'a', parts }] });
const rpc = (result) => ({ jsonrpc: '2.0', id: 1, result });
const sse = (events, end = '\n') => events.map((event) => `data: ${JSON.stringify(event)}${end}${end}`).join('');

async function answering(reply, route?) {
  const { url } = await plainServer(() => reply);
  return connect(cardAt(url, route), NO_RETRY);
}

/** Starts an agent that writes this text as its stream, and then leaves the connection open. */
async function streaming(text, route?) {
  const server = await plainServer((_request, response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(text);
  });
  return { ...server, card: cardAt(server.url, route) };
}

describe('streams', () => {
  const LEGACY_EVENTS = [
    WORKING,
    { kind: 'artifact-update', taskId: 't', artifact: { artifactId: 'a', parts: [{ kind: 'text', text: 'Hi.' }] } },
    { kind: 'status-update', taskId: 't', status: { state: 'completed' }, final: true },
  ].map(rpc);

  test.each(['\n', '\r', '\r\n'])('events of 0.3 behind a card of 1.0, in lines that end in %j', async (end) => {
    const { card, requests } = await streaming(sse(LEGACY_EVENTS, end));
    expect((await (await connect(card)).stream('hello').result()).text).toBe('Hi.');
    expect(requests).toHaveLength(1);
  });

  test('events from before 0.2 have the id of their task as `id`, and their flags in the artifact', async () => {
    const chunk = (text, append) => ({ id: 't', artifact: { index: 0, append, parts: [{ type: 'text', text }] } });
    const last = { id: 't', status: { state: 'completed' }, final: true };
    const { card } = await streaming(sse([chunk('Hel', false), chunk('lo', true), last].map(rpc)));
    expect((await (await connect(card)).stream('hello').result()).text).toBe('Hello');
  });

  test('a stream may come as one JSON array', async () => {
    const client = await answering(
      LEGACY_EVENTS.map(({ result }) => result),
      REST,
    );
    expect((await client.stream('hello').result()).text).toBe('Hi.');
  });

  test('a stream that stays open does not hold up a send that should return at once', async () => {
    const { card } = await streaming(sse([rpc(WORKING)]));
    expect((await (await connect(card)).send('hello', { returnImmediately: true })).task).toEqual(WORKING.task);
  });

  test('a stream that answers a plain send and is cut does not cause a second send', async () => {
    const { url, requests } = await plainServer(({ body }, response) => {
      if (body.includes('GetTask')) return rpc(withParts({ text: 'Hi.' }));
      response.write(sse([rpc(WORKING)]), () => response.destroy());
    });
    expect((await (await connect(cardAt(url))).send('hello', { streaming: false })).text).toBe('Hi.');
    expect(requests.map(({ body }) => JSON.parse(body).method)).toEqual(['SendMessage', 'GetTask']);
  });

  test('a stream that answers a plain send has the size limit of a reply', async () => {
    const artifact = { artifactId: 'a', parts: [{ text: 'x'.repeat(3 * 2 ** 20) }] };
    const { card } = await streaming(sse([{ artifactUpdate: { taskId: 't', artifact } }]).repeat(2));
    const error = await failureOf((await connect(card)).send('hello', { taskId: 't', streaming: false }));
    expect(error.message).toBe('The reply is larger than the limit of 4 MiB.');
  });

  test.each([
    ['JSON-RPC', sse([{ jsonrpc: '2.0', id: 1, error: { code: -32050, message: 'quota spent' } }]), -32050],
    ['REST', sse([{ error: { code: 429, status: 'RESOURCE_EXHAUSTED', message: 'quota spent' } }]), -32603],
    ['REST of 0.3', `event: error\n${sse([{ code: -32603, message: 'quota spent' }])}`, -32603],
    ['a string', sse([{ error: 'quota spent' }]), -32603],
    ['plain text', 'event: error\ndata: quota spent\n\n', -32603],
  ])("an error in mid-stream, as %s, has the agent's words and a code", async (_name, error, code) => {
    const { card } = await streaming(sse([WORKING]) + error);
    const events = openTransport(await findCard(card, {}), {}).subscribe('t');
    expect(await failureOf(collect(events))).toMatchObject({ kind: 'semantic', message: 'quota spent', code });
  });
});

test('a message with no id gets the same one in the status and the history, at each reading', async () => {
  const [asked, said] = [
    { role: 'user', parts: [{ text: 'hello' }] },
    { role: 'agent', parts: [{ text: 'Which?' }] },
  ];
  const task = { kind: 'task', id: 't', status: { state: 'input-required', message: said }, history: [asked, said] };
  const client = await answering(rpc(task), { version: '0.3' });
  const { status, history } = await client.get('t');
  expect(history.map(({ messageId }) => messageId)).toEqual([expect.any(String), status.message.messageId]);
  expect(history[0].messageId).not.toBe(history[1].messageId);
  expect((await client.get('t')).history).toEqual(history);
});

test.each([
  [{ kind: 'text' }, { text: '' }],
  [{ root: { kind: 'text', text: 'a' } }, { text: 'a' }],
  [{ Text: 'a' }, { text: 'a' }],
  [{ text: '', data: { a: 1 } }, { data: { a: 1 } }],
  [{ data: null }, { data: null }],
  [{ data: { data: { a: 1 } } }, { data: { data: { a: 1 } } }],
  [{ kind: 'data', data: { value: [1] }, metadata: { data_part_compat: true } }, { data: [1] }],
  [{ file: { bytes: 'AP-A\nAA', mime_type: 'a/b', name: 'n' } }, { raw: 'AP+AAA==', mediaType: 'a/b', filename: 'n' }],
])('the part %j is read as %j', async (given, part) => {
  expect((await (await answering(withParts(given), REST)).get('t')).artifacts[0].parts).toStrictEqual([part]);
});

test('what cannot be the answer does not spoil it', async () => {
  const history = [
    { role: 'user', parts: [{}] },
    { role: 'system', parts: [{ text: 'Be brief.' }] },
    { role: 'agent', parts: [{ kind: 'tool-call', name: 'search' }] },
  ];
  expect((await (await answering({ ...withParts({ text: 'Hi.' }), history }, REST)).send('hello')).text).toBe('Hi.');
});

test.each([
  ['an unknown state', done({ status: { state: 'finished' } }), '"finished"'],
  ['an unknown state number', done({ status: { state: -1 } }), 'unknown state: -1'],
  ['a status with no state', done({ status: { phase: 'done' } }), '{"phase":"done"}'],
  ['a part of an unknown kind', withParts({ kind: 'video', src: 'v' }), '{"kind":"video","src":"v"}'],
  ['a part with unknown content', withParts({ text: 'See:' }, { video: 'v' }), '{"video":"v"}'],
  ['an empty part', withParts({}), '"parts":[{}]'],
  ['text that is an object', withParts({ text: { value: 'v' } }), '{"text":{"value":"v"}}'],
  ['a file with no content', withParts({ kind: 'file', file: { name: 'n' } }), '{"name":"n"}'],
  ['bytes that are not base64', withParts({ raw: '<html>' }), '<html>'],
  ['an artifact with no parts', done({ artifacts: [{ artifactId: 'a', text: 'Hi.' }] }), '"text":"Hi."'],
  ['a message with no parts', { message: { messageId: 'm', text: 'Hi.' } }, '"text":"Hi."'],
  ['a task with no id', { task: { status: { state: 'completed' } } }, '"completed"'],
  ['a string', 'Hi.', '"Hi."'],
  ['null', null, 'null'],
  ['an empty list', [], '[]'],
  ['a long result', { answer: 'x'.repeat(9000) }, 'xxx…'],
  ['deep nesting', withParts({ data: JSON.parse('['.repeat(600) + ']'.repeat(600)) }), 'limit of 512 levels'],
])('%s is an error that quotes it', async (_name, result, quoted) => {
  const client = await answering(rpc(result));
  for (const streaming of [true, false]) {
    const error = await failureOf(client.send('hello', { streaming }));
    expect(error).toMatchObject({ kind: 'semantic', reason: 'INVALID_AGENT_RESPONSE' });
    expect(error.message).toContain(quoted);
    expect(error.message.length).toBeLessThan(250);
  }
});

test.each([
  [
    502,
    { error: { code: 502, details: [{ reason: 'INVALID_AGENT_RESPONSE' }] } },
    'semantic',
    'INVALID_AGENT_RESPONSE',
  ],
  [502, { jsonrpc: '2.0', error: { code: -32006, message: 'No.' } }, 'semantic', 'INVALID_AGENT_RESPONSE'],
  [502, { type: 'https://a2a-protocol.org/errors/invalid-agent-response' }, 'semantic', 'INVALID_AGENT_RESPONSE'],
  [502, { type: 'InvalidAgentResponseError', message: 'No.' }, 'semantic', 'INVALID_AGENT_RESPONSE'],
  [502, { message: 'Invalid agent response' }, 'semantic', 'INVALID_AGENT_RESPONSE'],
  [501, { code: -32004, message: 'No.' }, 'semantic', 'UNSUPPORTED_OPERATION'],
  [502, { error: { code: -32603, message: 'Bad gateway' } }, 'transient', 'UNAVAILABLE'],
  [502, '<h1>Bad gateway</h1>', 'transient', 'UNAVAILABLE'],
])('HTTP %i with %j is %s', async (status, body, kind, reason) => {
  const { url } = await plainServer((_request, response) => response.writeHead(status) && body);
  expect(await failureOf((await connect(cardAt(url, REST), NO_RETRY)).send('hello'))).toMatchObject({ kind, reason });
});
