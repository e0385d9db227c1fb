import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { inspect } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MAX_BUCKET_MEGABYTES, partBytes } from '../../../src/runtime/files/bucket.js';
import { collectFiles, FileCollector } from '../../../src/runtime/files/collector.js';
import { FileStore } from '../../../src/runtime/files/file-store.js';
import { s3Backend } from '../../../src/runtime/files/s3-backend.js';
import { openStore } from '../../../src/store/index.js';
import { FakeClock } from '../../../src/testing/fake-clock.js';
import { chunksOf } from './backend-contract.js';

const KEYS = { accessKeyId: 'THE-KEY-ID', secretAccessKey: 'THE-SECRET' };

/** A backend whose bucket answers as `answer` says. */
async function bucket(answer, timeout?) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push(await buffer(request));
    answer(response, request, requests.length);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const url = `http://127.0.0.1:${server.address().port}/files`;
  const backend = s3Backend({ url, region: 'r', prefix: '', ...KEYS }, undefined, timeout);
  return { backend, requests, close, write: (bytes = Buffer.from('abc')) => backend.write('a', chunksOf(bytes)) };
}

test('a silent bucket fails a write, a delete and a read that has begun', async () => {
  const { backend, write } = await bucket((response, { method }) => method === 'GET' && response.write('a'), 100);
  const silence = 'The bucket did not answer within 0.1 s.';
  const actions = [write(), backend.delete('a'), buffer(backend.read('a', 0, 3))];
  await Promise.all(actions.map((action) => expect(action).rejects.toThrow(silence)));
});

test('a bucket that is down fails a write', async () => {
  const { write, close } = await bucket(() => {});
  close();
  await expect(write()).rejects.toThrow('The bucket cannot be reached: ECONNREFUSED.');
});

test('a request that meets a passing fault is sent again', async () => {
  const { write, requests } = await bucket((response, _, count) =>
    response.writeHead(count === 1 ? 503 : 200, { etag: '"1"' }).end(),
  );
  await write();
  expect(requests.map(String)).toEqual(['abc', 'abc']);
});

test.for([403, 200])('an error holds nothing that a bucket repeats with status %i', async (status) => {
  const { write } = await bucket((response, { headers }) =>
    response.writeHead(status).end(`<Error><Code>Denied</Code><Message>${headers.authorization}</Message></Error>`),
  );
  const error = await write(Buffer.alloc(partBytes(1))).catch((thrown) => thrown);
  expect(error.message).toMatch(status === 403 ? 'The bucket answered 403 Denied.' : 'not that of an S3 service');
  expect(inspect(error, { showHidden: true })).not.toMatch(/THE-KEY-ID|THE-SECRET|Signature/);
});

test('an upload whose parts are not joined fails, although its status is 200', async () => {
  const begun = '<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>';
  const { write } = await bucket((response, _, count) =>
    response.setHeader('etag', '"1"').end(count === 1 ? begun : '<Error><Code>InternalError</Code></Error>'),
  );
  await expect(write(Buffer.alloc(partBytes(1)))).rejects.toThrow('did not confirm');
});

test('a bucket that ignores a range gives no wrong bytes', async () => {
  const { backend } = await bucket((response) => response.end('abc'));
  await expect(backend.read('a', 1, 4)[Symbol.asyncIterator]().next()).rejects.toThrow('did not send the bytes');
});

test.for([1, 80_001, MAX_BUCKET_MEGABYTES])('a file of %i MiB fits in the parts that S3 allows', (megabytes) => {
  expect(partBytes(megabytes) * 10_000).toBeGreaterThanOrEqual(megabytes * 2 ** 20);
  expect(partBytes(megabytes) / 2 ** 20).toSatisfy((size) => size >= 5 && size <= 32);
});

async function collectorOf(s3) {
  const store = await openStore(':memory:');
  const [clock, logger, files] = [new FakeClock(0), { error: vi.fn() }, new FileStore(store, { s3 })];
  const collector = new FileCollector({ store, files, clock, logger });
  onTestFinished(() => collector.stop().then(() => store.close()));
  async function deleted(id, location) {
    await store.files.begin({ id, task: 'task', epoch: 1, seq: 1, location });
    await store.files.discard([id]);
  }
  return { store, files, clock, logger, collector, deleted };
}

test("a silent bucket holds up neither the database's files nor a stop", async () => {
  const { backend, requests } = await bucket(() => {}, 600_000);
  const { store, logger, collector, deleted } = await collectorOf(backend);
  await deleted('object', 's3');
  collector.check();
  await expect.poll(() => requests.length).toBe(1);
  await deleted('pieces', 'database');
  collector.check();
  await expect.poll(() => store.files.countDeleted('database')).toBe(0);
  await collector.stop();
  expect(logger.error).not.toHaveBeenCalled();
});

test('a failing bucket is logged once, and its files are removed when it is back', async () => {
  const s3 = { delete: vi.fn().mockRejectedValue(new Error('Down.')) };
  const { store, files, clock, logger, collector, deleted } = await collectorOf(s3);
  const checkAfter = (wait, probe) =>
    expect.poll(() => (clock.fireNext(clock.now() + wait), collector.check(), probe()));
  await deleted('object', 's3');
  expect(await collectFiles(store, files)).toBe(1);
  await checkAfter(30_000, () => s3.delete.mock.calls.length).toBeGreaterThan(4);
  s3.delete.mockResolvedValue(undefined);
  await checkAfter(30_000, () => store.files.countDeleted('s3')).toBe(0);
  expect(logger.error).toHaveBeenCalledOnce();
});

async function refusing(count) {
  const s3 = { delete: (id) => (id.startsWith('locked') ? Promise.reject(new Error('Denied.')) : Promise.resolve()) };
  const made = await collectorOf(s3);
  for (let index = 0; index < count; index++) await made.deleted(`locked-${index}`, 's3');
  for (let index = 0; index < 120; index++) await made.deleted(`plain-${index}`, 's3');
  return made;
}

test('an object that the bucket refuses to delete holds up no other', async () => {
  const { store, files } = await refusing(1);
  expect(await collectFiles(store, files)).toBe(1);
});

test('the collector gets past many objects that the bucket refuses to delete', async () => {
  const { store, clock, collector } = await refusing(20);
  await expect
    .poll(() => (clock.fireNext(clock.now() + 30_000), collector.check(), store.files.countDeleted('s3')))
    .toBe(20);
});
