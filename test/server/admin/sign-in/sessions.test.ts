/** Sessions, opened with an API key. */
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serving } from '../../../support/agents.js';
import { POSTGRES, postgresForSuite } from '../../../support/postgres.js';
import { requires } from '../../../support/requires.js';
import { userMessage } from '../../../support/rpc.js';
import { apiKeys, cluster, KEYS, visitor } from './harness.js';

async function signedIn(key = KEYS.ops, options?) {
  const site = await cluster(options);
  await site.deploy({ apiKeys: apiKeys() });
  const browser = visitor(site.url);
  expect((await browser.signIn(key)).status).toBe(200);
  /** Resolves to the status that each node gives the session's first cookie. */
  const cookie = `baton-session=${browser.cookies.get('baton-session')}`;
  const statuses = () =>
    Promise.all(
      site.nodes.map(async ({ url }) => (await fetch(`${url}/admin/v1/tasks`, { headers: { cookie } })).status),
    );
  return { site, browser, statuses };
}

async function outlivesNodesButNotSignOut(db?) {
  const { site, browser, statuses } = await signedIn(KEYS.ops, { db });
  expect(await statuses()).toEqual([200, 200]);
  await site.deploy({ apiKeys: apiKeys() });
  expect(await statuses()).toEqual([200, 200]);
  expect((await browser.session()).json).toEqual({
    operator: 'key:ops',
    mayRead: true,
    mayAct: true,
    mayCall: false,
    maySignOut: true,
  });
  await browser.send('/console/api/sign-out', { body: {} });
  expect(browser.cookies.size).toBe(0);
  expect(await statuses()).toEqual([401, 401]);
}

test('a session holds on every node and after a restart, until sign-out', () => outlivesNodesButNotSignOut());

requires(POSTGRES)('on PostgreSQL', () => {
  const postgres = postgresForSuite();
  test('so it does here', async () => outlivesNodesButNotSignOut(await postgres.createDatabase()));
});

test('a session ends after eight hours, or when its browser signs in again', async () => {
  // The store takes its clock when it opens.
  const realNow = Date.now;
  let ahead = 0;
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => realNow() + ahead);
  onTestFinished(() => clock.mockRestore());
  const { browser, statuses } = await signedIn();
  await browser.signIn(KEYS.support);
  expect(await statuses()).toEqual([401, 401]);
  ahead = 7.9 * 3_600_000;
  expect((await browser.session()).json.operator).toBe('key:support');
  ahead = 8 * 3_600_000;
  expect((await browser.session()).status).toBe(401);
});

test.each([
  ['is replaced', { keys: { ops: 'another-0123456789abcdef' } }],
  ['goes to another caller', { keys: { ops: KEYS.support, support: KEYS.ops } }],
  ['loses its scope', { scopes: { ops: [] } }],
])('a session ends for good when its key %s', async (_, change) => {
  const { site, statuses } = await signedIn();
  await site.deploy({ apiKeys: apiKeys(change) });
  expect(await statuses()).toEqual([401, 401]);
  await site.deploy({ apiKeys: apiKeys() });
  expect(await statuses()).toEqual([401, 401]);
});

test('a session has the scopes that its key has now', async () => {
  const { site, browser } = await signedIn();
  const pause = async () => (await browser.send('/admin/v1/tasks/pause', { body: { agent: 'subject' } })).status;
  expect(await pause()).toBe(200);
  await site.deploy({ apiKeys: apiKeys({ scopes: { ops: ['baton:read'] } }) });
  expect((await browser.session()).json.mayAct).toBe(false);
  expect(await pause()).toBe(403);
});

test('the store holds neither the key, nor its hash, nor the cookie', async () => {
  const { site, browser } = await signedIn();
  await Promise.all(site.nodes.map((node) => node.close()));
  const stored = readFileSync(site.db);
  const hash = createHash('sha256').update(KEYS.ops).digest();
  expect(stored.includes('key:ops')).toBe(true);
  for (const secret of [KEYS.ops, hash, hash.toString('hex'), browser.cookies.get('baton-session')]) {
    expect(stored.includes(secret)).toBe(false);
  }
});

test.each([
  ['https://agents.example', '__Host-baton-session', ['Path=/', 'Secure']],
  ['https://example.com/a2a', '__Secure-baton-session', ['Path=/a2a', 'Secure']],
  ['http://agents.internal', 'baton-session', ['Path=/']],
])('at %s the cookie is %s', async (publicUrl, name, attributes) => {
  const { url } = await serving(() => 'ok', { publicUrl, admin: true, auth: { apiKeys: apiKeys() } });
  const browser = visitor(url);
  const [pair, ...given] = (await browser.signIn(` ${KEYS.ops}\n`)).setCookies[0].split('; ');
  expect(pair).toMatch(new RegExp(`^${name}=[\\w-]{43}$`));
  expect(given.sort()).toEqual(['HttpOnly', 'Max-Age=28800', 'SameSite=Strict', ...attributes].sort());
  expect((await browser.session()).status).toBe(200);
});

test('a session opens no route of an agent', async () => {
  const { browser } = await signedIn();
  const [headers, message] = [{ 'a2a-version': '1.0' }, userMessage('hi')];
  for (const [path, body] of [
    ['/agents/subject', { jsonrpc: '2.0', id: 1, method: 'SendMessage', params: { message } }],
    ['/message:send', { message }],
    ['/tasks', undefined],
    ['/extendedAgentCard', undefined],
  ]) {
    expect([path, (await browser.send(path, { body, headers })).status]).toEqual([path, 401]);
  }
});

test('a page of another origin can neither use a session, nor open or end one', async () => {
  const { site, browser, statuses } = await signedIn();
  const requests = [
    ['/admin/v1/tasks/cancel', { agent: 'subject' }],
    ['/console/api/deliveries/retry', {}],
    ['/console/api/sign-in/key', { key: KEYS.support }],
    ['/console/api/sign-out', {}],
  ];
  for (const [headers, status] of [
    [{ 'sec-fetch-site': 'cross-site' }, 403],
    [{ 'sec-fetch-site': 'same-site' }, 403],
    [{ origin: 'http://localhost:1' }, 403],
    [{ origin: 'null' }, 403],
    [{ 'content-type': 'text/plain' }, 415],
  ]) {
    for (const [path, body] of requests) {
      expect([path, headers, (await browser.send(path, { body, headers })).status]).toEqual([path, headers, status]);
    }
  }
  expect(await statuses()).toEqual([200, 200]);
  // Over plain HTTP a browser sends only Origin, and this proxy changes Host.
  expect((await browser.signIn(KEYS.ops, { origin: new URL(site.url).origin })).status).toBe(200);
});

test('a wrong key, or one with no scope, opens nothing, and ten failures hold a network back', async () => {
  const options = { publicUrl: 'http://agents.internal', trustProxy: ['loopback'], allowAnonymous: true };
  const { url } = await serving(() => 'ok', { ...options, admin: true, auth: { apiKeys: apiKeys() } });
  const browser = visitor(url);
  for (let count = 0; count < 11; count++) expect((await visitor(url).signIn(KEYS.ops)).status).toBe(200);
  expect(await browser.signIn(KEYS.shop)).toMatchObject({
    status: 403,
    setCookies: [],
    text: expect.stringContaining('baton:read'),
  });
  expect(await browser.signIn(17)).toMatchObject({ status: 400, setCookies: [] });
  const guesses = await Promise.all(Array.from({ length: 12 }, (_, index) => browser.signIn(`guess-${index}`)));
  expect(guesses.map(({ status }) => status).sort()).toEqual([...Array(8).fill(401), ...Array(4).fill(429)]);
  expect(await browser.signIn(KEYS.ops)).toMatchObject({ status: 429, headers: { 'retry-after': expect.any(String) } });
  expect((await browser.session()).status).toBe(401);
  expect((await browser.signIn(KEYS.ops, { 'x-forwarded-for': '192.0.2.1' })).status).toBe(200);
});
