import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import { connect, mount } from 'baton-a2a';
import express from 'express';
import { expect, onTestFinished, test } from 'vitest';
import { LIMITS } from '../../../src/protocol/limits.js';
import { agentOf, recordingLogger } from '../../support/agents.js';
import { adminServer } from '../admin/harness.js';
import { JSON_TYPE, post, receiver, waiting } from './harness.js';

const base64 = (bytes) => Buffer.from(bytes).toString('base64');
const typed = (type) => ({ 'content-type': type });

test('takes JSON, a form, text, bytes and nothing', async () => {
  const form = new FormData();
  form.append('order', 'A-17');
  form.append('receipt', new Blob([Uint8Array.of(255, 0)], { type: 'image/png' }), 'reçu.png');
  // .NET's client puts no quotes around a name.
  const unquoted = '--b\r\nContent-Type: text/plain\r\nContent-Disposition: form-data; name=a\r\n\r\n1\r\n--b--\r\n';
  const fields = 'a=1+2&b=%C3%A9&a=3&a=4&__proto__=x';
  const receipt = { raw: '/wA=', filename: 'reçu.png', mediaType: 'image/png', metadata: { field: 'receipt' } };
  const latin1 = 'text/plain; charset=latin1';
  const cases = [
    ['{ "paid": 1.50 }', JSON_TYPE, { text: '{ "paid": 1.50 }', data: { paid: 1.5 } }],
    ['null', typed('Application/CloudEvents+JSON; charset=utf-8'), { text: 'null', data: null }],
    [
      fields,
      typed('application/x-www-form-urlencoded'),
      { text: fields, data: { a: ['1 2', '3', '4'], b: 'é', ['__proto__']: 'x' } },
    ],
    [form, {}, { text: '', data: { order: 'A-17' }, files: [receipt] }],
    [unquoted, typed('multipart/form-data; boundary="b"'), { text: unquoted, data: { a: '1' } }],
    ['<paid/>\0', typed('application/xml'), { text: '<paid/>\0' }],
    [Buffer.from('untyped'), {}, { text: 'untyped' }],
    [
      '%PDF',
      typed('application/pdf'),
      { text: '%PDF', files: [{ raw: base64('%PDF'), mediaType: 'application/pdf' }] },
    ],
    [Uint8Array.of(0xe9), typed(latin1), { text: '', files: [{ raw: '6Q==', mediaType: latin1 }] }],
    [undefined, JSON_TYPE, { text: '' }],
    [undefined, {}, { text: '' }],
  ];
  const { url, signals } = await waiting(cases.length);
  for (const [body, headers] of cases) expect(await post(url, body, headers)).toMatchObject({ status: 202, text: '' });
  expect(await signals).toEqual(cases.map(([, , signal]) => ({ files: [], headers: expect.any(Object), ...signal })));
});

test('keeps what a signature needs, and no credentials', async () => {
  const { url, signals } = await waiting();
  const body = Buffer.from('\ufeff{ "b":1,\r\n "a": "é\\u00e9😀" }\n');
  const sign = (content) => createHmac('sha256', 'secret').update(content).digest('hex');
  const credentials = { cookie: 'a=hush', authorization: 'Bearer hush', 'x-api-key': 'hush' };
  await post(url, body, { ...JSON_TYPE, ...credentials, 'X-Signature': sign(body) });
  const [{ text, data, headers }] = await signals;
  expect([sign(text), data]).toEqual([headers['x-signature'], { b: 1, a: 'éé😀' }]);
  expect(JSON.stringify(headers)).not.toMatch(/hush|connection/);
});

test('a refused request delivers nothing, and says why', async () => {
  const { url, signals } = await waiting();
  const large = 'x'.repeat(LIMITS.signalBytes + 1);
  const part = '--b\r\nContent-Disposition: form-data; name="a"; filename="f"\r\n\r\nx\r\n';
  for (const [status, reason, ...request] of [
    [405, 'Only a POST', undefined, {}, 'GET'],
    [405, '', undefined, {}, 'HEAD'],
    [405, 'Only a POST', 'a', {}, 'PUT'],
    [400, 'is not JSON', '{"paid":', JSON_TYPE],
    [400, '64 levels', '['.repeat(65) + ']'.repeat(65), JSON_TYPE],
    [400, 'not a multipart form', 'a=1', typed('multipart/form-data; boundary=b')],
    [400, '1000 fields', `${part.repeat(1001)}--b--\r\n`, typed('multipart/form-data; boundary=b')],
    [400, '1000 fields', 'a=1&'.repeat(1001), typed('application/x-www-form-urlencoded')],
    [413, '1 MiB', large],
    [413, '1 MiB', new Blob([large]).stream()],
    [415, 'uncompressed', gzipSync('{}'), { ...JSON_TYPE, 'content-encoding': 'gzip' }],
  ]) {
    expect(await post(url, ...request)).toMatchObject({ status, text: expect.stringContaining(reason) });
  }
  expect((await post(url, large.slice(1))).status).toBe(202);
  expect((await signals)[0].text).toHaveLength(LIMITS.signalBytes);
});

test('a wrong token is a 404 like any other', async () => {
  const [{ server, url }, other] = [await waiting(), await waiting()];
  const seen = async (address, method) => {
    const { status, text, headers } = await post(address, method === 'POST' ? '{' : undefined, JSON_TYPE, method);
    return [status, text, [...headers].filter(([name]) => name !== 'date')];
  };
  const altered = url.replace(/.(?=.{20}$)/, (character) => (character === 'A' ? 'B' : 'A'));
  const foreign = other.url.replace(other.server.url, server.url);
  for (const method of ['POST', 'GET']) {
    const unknown = await seen(`${server.url}/nothing`, method);
    expect(unknown[0]).toBe(404);
    for (const wrong of [altered, foreign, `${url}!`, url.slice(0, -1), `${server.url}/callbacks/baton_cb_`])
      expect(await seen(wrong, method)).toEqual(unknown);
  }
});

test('a repeated Idempotency-Key is one signal, and a task that has ended is a 410', async () => {
  const { server, url, signals } = await waiting(4);
  const statusOf = async (body, key) => (await post(url, body, { 'idempotency-key': key })).status;
  const statuses = await Promise.all([statusOf('1', 'k'), statusOf('1', 'k')]);
  statuses.push(await statusOf('2', ''), await statusOf('3', ''), await statusOf('4', 'l'));
  expect((await signals).map(({ text }) => text)).toEqual(['1', '2', '3', '4']);
  statuses.push(await statusOf('4', 'l'), await statusOf('5', 'm'));
  await post(`${server.url}/admin/v1/tasks/erase`, '{"caller":"local","yes":true}', JSON_TYPE).then(({ status }) =>
    statuses.push(status),
  );
  expect([...statuses, await statusOf('5', 'm')]).toEqual([202, 202, 202, 202, 202, 202, 410, 200, 410]);
});

test('too many unread signals are a 429', async () => {
  const { run, url } = receiver(0);
  const { send } = await adminServer((task) => run(task).then(() => task.sleep('1d')), { publicUrl: undefined });
  await send('Go');
  const large = 'x'.repeat(LIMITS.signalBytes);
  for (let count = 1; count < LIMITS.unreadBytes / LIMITS.signalBytes; count++)
    expect((await post(await url, large)).status).toBe(202);
  const { status, headers, text } = await post(await url, large);
  expect([status, headers.get('retry-after'), text]).toEqual([429, '5', expect.stringContaining('unread signals')]);
});

test('a public server with auth asks for no credentials, and applies its rate limit', async () => {
  const { run, url } = receiver(100);
  const server = await adminServer(run, { publicUrl: 'https://agents.example/a2a', limits: { requestsPerSecond: 3 } });
  await server.send('Go');
  expect(await url).toMatch(/^https:\/\/agents\.example\/a2a\/callbacks\//);
  const local = (await url).replace('https://agents.example', server.url);
  expect((await post(local, 'a', { authorization: "Basic the-sender's-own" })).status).toBe(202);
  const flood = await Promise.all(Array.from({ length: 30 }, () => post(local, 'b')));
  expect(flood).toContainEqual(expect.objectContaining({ status: 429, text: expect.stringContaining('3 requests') }));
});

test('it is served under the path of a mount, until that closes', async () => {
  const { run, url } = receiver();
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const address = `http://127.0.0.1:${server.address().port}/api/a2a`;
  const baton = await mount({ agents: [agentOf(run)], url: address, db: ':memory:', logger: recordingLogger() });
  onTestFinished(() => baton.close());
  server.on('request', express().use('/api/a2a', baton.handle));
  const reply = (await connect(address)).send('Go');
  expect((await post(`${await url}?attempt=1`, 'yes')).status).toBe(202);
  expect((await reply).data).toMatchObject([{ text: 'yes' }]);
  await baton.close();
  expect((await post(await url, 'late')).status).toBe(503);
});
