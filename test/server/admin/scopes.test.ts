/** What each kind of caller gets from every route of the admin API and the console. */
import { createServer } from 'node:http';
import { channel } from 'node:diagnostics_channel';
import { mount } from 'baton-a2a';
import Sqlite from 'better-sqlite3';
import express from 'express';
import { expect, onTestFinished } from 'vitest';
import { z } from 'zod';
import { ADMIN_OPERATIONS, methodOf } from '../../../src/admin/operations/index.js';
import { agentOf, recordingLogger, serving } from '../../support/agents.js';
import { CLOCKWORK, test } from '../../support/process.js';
import { adminServer, apiKeys, requestsTo } from './harness.js';

/** Collects the routes of Fastify instances as they are registered, so that a new route cannot be left out. */
function recordRoutes() {
  const routes = [];
  const record = ({ fastify }) =>
    fastify.addHook(
      'onRoute',
      ({ method, url }) => void routes.push(...[method].flat().map((method) => ({ method, url }))),
    );
  channel('fastify.initialization').subscribe(record);
  onTestFinished(() => void channel('fastify.initialization').unsubscribe(record));
  return routes;
}

/** Every row of the store, but for the leases, which are renewed all the time. */
function contents(path) {
  const db = new Sqlite(path, { readonly: true });
  const tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> 'nodes'").pluck().all();
  const rows = tables.map((table) => db.prepare(`SELECT * FROM ${table}`).all());
  db.close();
  return rows;
}

test('every route gives nothing to anonymous and ordinary callers, and only an admin changes anything', async () => {
  // The ordinary caller holds the first scope, but the task is its own.
  const approvals = (task) => ['refunds', 'baton:admin'].map((scope) => task.approval('A secret', { scope }));
  const run = async (task) => (
    await task.artifact('note', 'A secret'),
    Promise.all([task.sleep('1h'), ...approvals(task)])
  );
  const { as, send, db } = await adminServer(run, { allowAnonymous: true });
  const { id } = await send('A secret');
  const registered = recordRoutes();
  const claimed = async () => (await as('reading', `/admin/v1/tasks/${id}`)).json;
  await expect.poll(claimed).toMatchObject({ node: null, waitsFor: expect.arrayContaining(['timer']) });

  // Only the page and the routes by which one signs in are open.
  const open = ['', '/*', '/assets/*', '/api/sign-in', '/api/sign-in/key', '/api/sign-out'].map(
    (path) => `/console${path}`,
  );
  const routes = registered.filter(({ url }) => !['/', ...open].includes(url));
  for (const operation of ADMIN_OPERATIONS) {
    for (const path of operation.paths) {
      expect(routes).toContainEqual({
        method: methodOf(operation),
        url: `/admin/v1${path.replace(/\{(\w+)\}/g, ':$1')}`,
      });
    }
  }
  expect(routes).toContainEqual({ method: 'POST', url: '/console/api/deliveries/retry' });
  const [{ seq }] = (await as('reading', '/admin/v1/approvals')).json.items;
  const request = (caller, { method, url }) => {
    const bulk = url.startsWith('/admin') && !url.includes(':');
    const ofOne = url.endsWith('/signal') ? { name: 'paid' } : {};
    const body = method === 'POST' ? (bulk ? { caller: 'key:ordinary', yes: true } : ofOne) : undefined;
    return as(caller, url.replace(':id', id).replace(':seq', seq).replace(/:\w+/g, '0'), body, { method });
  };

  // Any scope may be an approval's, so whoever has one is told who they are, and that nothing waits for them.
  const emptyInbox = {
    '/admin/v1/approvals': { items: [], next: null },
    '/console/api/approvals': { items: [], next: null },
    '/console/api/approvals/count': { count: 0, more: false },
    '/console/api/session': {
      operator: 'key:ordinary',
      mayRead: false,
      mayAct: false,
      mayCall: true,
      maySignOut: false,
    },
  };
  const before = contents(db);
  for (const route of routes) {
    const name = `${route.method} ${route.url}`;
    // An approver may be shown a saved file. Its token is what opens it, here as at its own URL.
    const refusal = route.url === '/console/api/files/:token' ? 404 : 403;
    for (const [caller, status] of [
      [undefined, 401],
      ['unknown', 401],
      ['plain', 403],
      ['ordinary', route.url in emptyInbox ? 200 : refusal],
    ]) {
      const answer = await request(caller, route);
      expect(answer.status, `${name} as ${caller}`).toBe(status);
      if (status === 200 && route.method === 'GET') expect(answer.json).toEqual(emptyInbox[route.url]);
      expect(answer.text).not.toMatch(new RegExp(`${id}|secret|subject`));
    }
    const { status } = await request('reading', route);
    expect(status, name).toBeOneOf(route.method === 'POST' ? [403] : [200, 404]);
  }
  expect(contents(db)).toEqual(before);

  for (const route of routes) expect((await request('admin', route)).status, route.url).toBeOneOf([200, 400, 404]);
  const { items } = (await as('reading', '/admin/v1/audit')).json;
  expect(items).toHaveLength(routes.filter(({ method }) => method === 'POST').length);
  expect(new Set(items.map(({ operator }) => operator))).toEqual(new Set(['key:admin']));
  expect((await as('reading', '/console/api/session')).json).toMatchObject({ operator: 'key:reading', mayAct: false });
  expect((await as('admin', '/console/api/session')).json).toMatchObject({ operator: 'key:admin', mayAct: true });
});

test('a new row gets its route, its description and its audit, and may check scopes itself', async () => {
  ADMIN_OPERATIONS.push({
    name: 'decide',
    summary: 'decide',
    access: 'act',
    checksScopes: true,
    paths: ['/decisions'],
    input: z.strictObject({ scope: z.string() }),
    output: z.object({ changed: z.boolean() }),
    run: async ({ hasScope }, { scope }) => ({ changed: hasScope(scope) }),
  });
  onTestFinished(() => void ADMIN_OPERATIONS.pop());
  const { as } = await adminServer(() => 'ok', { allowAnonymous: true });
  const decide = (caller) => as(caller, '/admin/v1/decisions', { scope: 'refunds' });
  expect((await decide(undefined)).status).toBe(401);
  expect((await decide('ordinary')).json).toEqual({ changed: true });
  expect((await decide('admin')).json).toEqual({ changed: false });
  expect((await as('reading', '/admin/v1/openapi.json')).json.paths['/decisions'].post.operationId).toBe('decide');
  expect((await as('reading', '/admin/v1/audit')).json.items).toMatchObject([
    { operator: 'key:admin', action: 'decide', unchanged: 1 },
    { operator: 'key:ordinary', action: 'decide', changed: 1, input: { scope: 'refunds' } },
  ]);
});

test('a setting that leaves the API open, or of no use, is refused', async () => {
  const start = (options) => serving(() => 'ok', { admin: true, ...options });
  await expect(start({ publicUrl: 'https://agents.example', allowAnonymous: true })).rejects.toThrow('needs "auth"');
  await expect(start({ auth: { apiKeys: apiKeys({ shop: [] }) } })).rejects.toThrow('No caller could use');
  await expect(start({ admin: 'false' })).rejects.toThrow('admin must be true or false');
  const { url, consoleUrl } = await start({ admin: false });
  expect([consoleUrl, (await fetch(`${url}/admin/v1/tasks`)).status]).toEqual([undefined, 404]);
});

test('the setting comes from a flag, a variable or the file', async ({ workspace }) => {
  const open = ['serve', CLOCKWORK, '--port', '0', '--public-url', 'https://agents.example', '--allow-anonymous'];
  workspace.write('on.yaml', 'concurrency: 5\nadmin: true\n');
  const [flag, variable, file] = await Promise.all([
    workspace.run([...open, '--admin']),
    workspace.run(open, { BATON_ADMIN: 'true' }),
    workspace.run([...open, '--config', 'on.yaml']),
  ]);
  for (const each of [flag, variable, file])
    expect(each).toMatchObject({ code: 1, stderr: expect.stringContaining('needs "auth"') });
  expect(file.stderr).toContain('on.yaml:2');
});

test('mounted agents have the API below their path', async () => {
  const app = express();
  const http = createServer(app);
  await new Promise((resolve) => http.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void http.close());
  const url = `http://127.0.0.1:${http.address().port}/a2a`;
  const options = { admin: true, auth: { apiKeys: apiKeys() }, db: ':memory:', logger: recordingLogger() };
  const mounted = await mount({ agents: [agentOf(() => 'ok')], url, ...options });
  onTestFinished(() => mounted.close());
  app.use('/a2a', mounted.handle);
  const as = requestsTo(url);
  expect(mounted.consoleUrl).toBe(`${url}/console/`);
  expect((await as(undefined, '/admin/v1/tasks')).status).toBe(401);
  expect((await as('admin', '/admin/v1/tasks/cancel', { agent: 'subject' })).json).toEqual({ matched: 0 });
  expect((await as('reading', '/admin/v1/openapi.json')).json.servers).toEqual([{ url: '/a2a/admin/v1' }]);
});

test("a local server's API is for this machine, and no other origin's page", async () => {
  const as = requestsTo((await serving(() => 'ok', { cors: { origins: ['https://app.example'] } })).url);
  const cancel = (headers) => as(undefined, '/admin/v1/tasks/cancel', { agent: 'subject', yes: true }, { headers });
  expect((await cancel({ origin: 'https://app.example' })).status).toBe(403);
  expect((await cancel({ 'sec-fetch-site': 'same-site' })).status).toBe(403);
  expect((await cancel({ 'x-forwarded-for': '192.0.2.1' })).status).toBe(403);
  expect((await cancel({ 'content-type': 'text/plain' })).status).toBe(415);
  expect((await cancel({})).status).toBe(200);
  expect((await as(undefined, '/admin/v1/audit')).json.items).toMatchObject([{ operator: 'local' }]);
});
