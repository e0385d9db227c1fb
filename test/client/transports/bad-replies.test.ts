import { connect } from 'baton-a2a';
import { describe, expect, test, vi } from 'vitest';
import { cardAt, failureOf, plainServer, SDK_ROUTES, useRoutes } from '../harness.js';

vi.mock('../../../src/client/reply-limits.js', async (original) => ({
  ...(await original()),
  MAX_REPLY_BYTES: 4 * 2 ** 20,
}));

const open = useRoutes();
const MIB = 2 ** 20;
const NOT_A2A = {
  kind: 'semantic',
  reason: 'INVALID_AGENT_RESPONSE',
  message: expect.stringMatching(/^The agent's reply is not A2A: .{5,200}$/),
};

/** JSON-RPC wraps what REST sends bare. */
function envelope({ binding }, { body }, result) {
  return JSON.stringify(binding === 'JSONRPC' ? { jsonrpc: '2.0', id: JSON.parse(body).id, result } : result);
}

async function streaming(route, events) {
  const { url } = await plainServer((request, response) => {
    response.setHeader('content-type', 'text/event-stream');
    return events(request);
  });
  return connect(cardAt(url, route));
}

describe.each(SDK_ROUTES.filter(({ binding }) => binding !== 'GRPC'))('$name', (route) => {
  test.each([
    ['a page', () => '<!doctype html>\n<h1>Welcome</h1>'],
    ['nothing', () => ''],
    ['null', () => 'null'],
    ['other JSON', () => '{"answer":42}'],
    ['an empty result', (request) => envelope(route, request, {})],
    ['a task with no status', (request) => envelope(route, request, { id: 't', kind: 'task', task: { id: 't' } })],
  ])('%s is not A2A', async (_name, answer) => {
    const client = await connect(cardAt((await plainServer(answer)).url, route));
    expect(await failureOf(client.send('hello'))).toMatchObject(NOT_A2A);
    expect(await failureOf(client.stream('hello').result())).toMatchObject(NOT_A2A);
    expect(await failureOf(client.get('t'))).toMatchObject(NOT_A2A);
  });

  test('an event that is not JSON is refused, and not printed', async () => {
    const printed = vi.mocked(console.error).mockClear();
    const client = await streaming(route, () => 'data: \u001b[2J\n\n');
    expect(await failureOf(client.stream('hello').result())).toMatchObject(NOT_A2A);
    expect(printed).not.toHaveBeenCalled();
  });

  test.each([4 * MIB + 1, 9 * MIB])('an event of %i bytes is too large', async (size) => {
    const client = await streaming(route, () => `data: {"a":"${'x'.repeat(size)}"}\n\n`);
    expect(await failureOf(client.stream('hello').result())).toMatchObject({
      reason: 'TOO_LARGE',
      message: 'An event is larger than the limit of 4 MiB.',
    });
  });

  test('a reply that declares too great a length is refused unread', async () => {
    const { url } = await plainServer((_request, response) => {
      response.writeHead(200, { 'content-length': 5 * MIB }).write('{');
    });
    expect(await failureOf((await connect(cardAt(url, route))).get('t'))).toMatchObject({
      reason: 'TOO_LARGE',
      message: 'The reply is larger than the limit of 4 MiB.',
    });
  });
});

test.each(['JSONRPC', 'HTTP+JSON'])('%s: heartbeats, CRLF and data on several lines are read', async (binding) => {
  const message = { messageId: 'm', role: 'ROLE_AGENT', parts: [{ text: 'hi' }] };
  const client = await streaming({ binding }, (request) => {
    const data = envelope({ binding }, request, { message }).replace('{', '{\r\ndata: ');
    return `: hello\r\n\r\nevent: ping\r\ndata: 12:00\r\n\r\nid: 1\r\ndata: ${data}\r\n\r\n`;
  });
  expect((await client.stream('hello').result()).text).toBe('hi');
});

test('a 0.3 part of no known kind is blamed on the reply', async () => {
  const route = { binding: 'JSONRPC', version: '0.3' };
  const message = { kind: 'message', messageId: 'm', role: 'agent', parts: [{ kind: 'song' }] };
  const { url } = await plainServer((request) => envelope(route, request, message));
  expect(await failureOf((await connect(cardAt(url, route))).send('hello'))).toMatchObject(NOT_A2A);
});

describe.each(SDK_ROUTES.filter(({ binding }) => binding === 'GRPC'))('$name', (route) => {
  /** Returns a client whose proxy answers with one gRPC frame that declares this length. */
  async function answering(bytes, length = bytes.length) {
    const { client, proxy } = await open(route);
    const body = Buffer.from([0, 0, 0, 0, 0, ...bytes]);
    body.writeUInt32BE(length, 1);
    proxy.intercept = () => ({ status: 200, body, trailers: { 'grpc-status': '0' } });
    return client;
  }

  test.each([
    ['an empty message', []],
    ['invalid protobuf', [255, 255, 255]],
  ])('%s is not A2A', async (_name, bytes) => {
    const client = await answering(bytes);
    expect(await failureOf(client.send('hello'))).toMatchObject(NOT_A2A);
    expect(await failureOf(client.stream('hello').result())).toMatchObject(NOT_A2A);
    expect(await failureOf(client.get('t'))).toMatchObject(NOT_A2A);
  });

  test('a reply that declares too great a length is refused unread', async () => {
    const client = await answering([], 5 * MIB);
    expect(await failureOf(client.get('t'))).toMatchObject({
      reason: 'TOO_LARGE',
      message: 'The reply is larger than the limit of 4 MiB.',
    });
  });
});

test("an agent's error is one line of bounded length", async () => {
  const message = `Line one.\nLine two.${'!'.repeat(10_000)}`;
  const { url } = await plainServer(() => ({ jsonrpc: '2.0', id: 1, error: { code: 42, message } }));
  const error = await failureOf((await connect(cardAt(url))).get('t'));
  expect(error).toMatchObject({ kind: 'semantic', code: 42 });
  expect(error.message).toMatch(/^Line one\. Line two\.!{400,500}…$/);
});
