import { once } from 'node:events';
import { get as httpGet } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { inspect } from 'node:util';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { file, mount } from 'baton-a2a';
import express from 'express';
import { expect, onTestFinished, test, vi } from 'vitest';
import { FileStore } from '../../../src/runtime/files/file-store.js';
import { agentOf, inMemory, recordingLogger, serving } from '../../support/agents.js';
import { call, userMessage } from '../../support/rpc.js';
import { scratchPath } from '../../support/scratch.js';
import { adminServer } from '../admin/harness.js';
import { listening } from '../admin/sign-in/harness.js';
import { get, saver, withFiles } from './harness.js';

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();

const HELLO = [Buffer.from('Hello'), { filename: 'hello.txt' }];
const PIECE = Buffer.alloc(2 ** 19);
const HUGE = 2 ** 36;

function mock(method, implementation) {
  const spy = vi.spyOn(FileStore.prototype, method).mockImplementation(implementation);
  onTestFinished(() => spy.mockRestore());
}

/** Makes every file far larger than a socket's buffers. Returns the counts of pieces read and of reads still open. */
function endlessFiles() {
  const reads = { pieces: 0, open: 0 };
  mock('find', async () => ({ size: HUGE, hash: 'a', mediaType: 'video/mp4' }));
  mock('read', async function* () {
    reads.open++;
    try {
      while (++reads.pieces < 1000) yield PIECE;
    } finally {
      reads.open--;
    }
  });
  return reads;
}

/** Resolves to a response that nobody reads. */
async function stalled(url) {
  const [response] = await once(httpGet(url, { agent: false }), 'response');
  onTestFinished(() => void response.destroy());
  return response.on('error', () => undefined);
}

async function mounted() {
  const app = express();
  const responses = [];
  const url = `http://127.0.0.1:${await listening(app)}/a2a`;
  const baton = await mount({
    agents: [agentOf(saver(HELLO))],
    url,
    db: scratchPath('baton.db'),
    logger: recordingLogger(),
  });
  onTestFinished(() => baton.close());
  app.use('/a2a', (request, response) => baton.handle(request, responses[responses.push(response) - 1]));
  const { task } = await call(url, 'SendMessage', { message: userMessage('Go') });
  return { baton, responses, url: task.artifacts[0].parts[0].url };
}

test('any node serves a file with no credentials, until its task is erased', async () => {
  const first = await adminServer(saver(HELLO));
  const task = await first.send('Go', {});
  const { pathname } = new URL(task.artifacts[0].parts[0].url);
  const second = await adminServer(saver(HELLO), { db: first.db });
  expect(await second.as(undefined, pathname)).toMatchObject({ status: 200, text: 'Hello' });
  expect((await second.as(undefined, `/console/api${pathname}`)).status).toBe(401);

  const unknown = (await second.as(undefined, '/nothing')).text;
  expect(await second.as(undefined, pathname.slice(0, -1))).toMatchObject({ status: 404, text: unknown });
  expect(await first.as('admin', `/admin/v1/tasks/${task.id}/erase`, {})).toMatchObject({ status: 200 });
  expect(await second.as(undefined, pathname)).toMatchObject({ status: 404, text: unknown });
});

test('a reader that stalls is sent no more, counts as a stream, and frees all when it leaves', async () => {
  const { urls } = await withFiles([HELLO], { limits: { openStreams: 1 } });
  const reads = endlessFiles();
  const response = await stalled(urls[0]);
  expect((await get(urls[0])).status).toBe(429);
  expect(reads.open).toBe(1);
  response.destroy();
  await expect.poll(() => reads.open).toBe(0);
  expect(reads.pieces).toBeLessThan(100);
  expect((await stalled(urls[0])).statusCode).toBe(200);
});

test('under mount a file is served, and a stall or a shutdown closes a download', async () => {
  const { baton, responses, url } = await mounted();
  expect(String((await get(url)).bytes)).toBe('Hello');
  const reads = endlessFiles();
  await stalled(url);
  const { socket } = responses.at(-1);
  expect(socket.timeout).toBe(300_000);
  socket.setTimeout(1);
  await expect.poll(() => reads.open).toBe(0);

  const response = await stalled(url);
  await baton.close();
  await expect(buffer(response)).rejects.toThrow('aborted');
  expect((await get(url)).status).toBe(503);
});

test('a backend that is down is a 503, and a read that breaks off or falls short is never complete', async () => {
  const { urls } = await withFiles([HELLO]);
  let chunks = [];
  mock('read', async function* () {
    for (const chunk of chunks) yield chunk instanceof Error ? Promise.reject(chunk) : Buffer.from(chunk);
  });
  chunks = [new Error('Down')];
  const down = await get(urls[0]);
  expect([down.status, down.headers['retry-after'], down.headers['content-disposition']]).toEqual([
    503,
    '1',
    undefined,
  ]);
  for (chunks of [['He', new Error('Down')], ['He'], ['He', 'llo there']]) await expect(get(urls[0])).rejects.toThrow();
});

test('the token is in no log, metric or span', async () => {
  let url;
  async function run(task) {
    [{ url }] = (await saver(HELLO)(task))['baton.parts'];
    await get(url);
    task.log.info({ url }, `Saved ${url}`);
    await task.step('fail', () => Promise.reject(new Error(`Cannot use ${url}`)));
  }
  const server = await serving(run, { metrics: { port: 0 } });
  await server.send('Go');
  const log = inspect(server.logged, { depth: null });
  const metrics = await (await fetch(server.metricsUrl)).text();
  const spans = inspect(
    exporter.getFinishedSpans().map(({ name, attributes, events, status }) => [name, attributes, events, status]),
    { depth: null, maxArrayLength: null },
  );
  expect(log).toMatch(/Cannot use \S+\/files\/baton_file_\[redacted\]/);
  expect(metrics).toContain('_count{binding="file",operation="download",outcome="OK"} 1');
  expect(spans).toContain("'baton.binding': 'file'");
  expect(log + metrics + spans).not.toContain(url.slice(-32, -16));
});

test('testAgent reads saved and inline files, and fetches nothing', async () => {
  const agent = inMemory(async (task) => {
    await task.artifact('inline', file({ bytes: Buffer.from('Hi') }));
    return saver(HELLO)(task);
  });
  const { artifacts } = await agent.send('Go');
  const files = Object.values(artifacts).flatMap(({ files }) => files);
  expect((await Promise.all(files.map(agent.read))).map(String)).toEqual(['Hi', 'Hello']);
  await expect(agent.read({ url: files[1].url.slice(0, -1) })).rejects.toThrow('fetches nothing');
});
