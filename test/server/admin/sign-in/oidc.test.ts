/** The code flow, against the real `oidc-provider`. The proxy gives each step to another node than the last. */
import { readFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { serving } from '../../../support/agents.js';
import { apiKeys, cluster, visitor } from './harness.js';
import { startProvider } from './provider.js';

async function withProvider(options?) {
  const site = await cluster();
  const provider = await startProvider(site.consoleUrl, options);
  await site.deploy({ oidc: provider.oidc });
  const logged = () => JSON.stringify(site.nodes.map((node) => node.logged));
  return { site, provider, logged, browser: visitor(site.url) };
}

test.each(['client_secret_basic', 'client_secret_post', 'none'])('a person signs in, with %s', async (method) => {
  const { site, provider, browser, logged } = await withProvider({ method });
  expect(await browser.signInAs('rey', '/a2a/console/tasks?agent=a')).toBe(`${site.consoleUrl}tasks?agent=a`);
  const operator = `oidc:${provider.issuer}#rey`;
  expect((await browser.session()).json).toMatchObject({ operator, name: 'Rey', mayAct: false });
  expect([...browser.cookies.keys()].filter((name) => name.startsWith('baton'))).toEqual(['baton-session']);

  await Promise.all(site.nodes.map((node) => node.close()));
  const kept = readFileSync(site.db, 'latin1') + logged() + [...browser.cookies.values()].join();
  expect(provider.tokens.map((token) => kept.includes(token))).toEqual([false, false]);
});

test('a session outlasts a restart and the provider, but not the removal of the client', async () => {
  const { site, provider, browser } = await withProvider();
  await browser.signInAs('ada');
  provider.down = true;
  await site.deploy({ oidc: provider.oidc });
  expect((await browser.session()).json.mayAct).toBe(true);
  await site.deploy({ apiKeys: apiKeys(), oidc: { ...provider.oidc, console: undefined } });
  expect((await browser.session()).status).toBe(401);
});

test('someone with neither scope, or whom the provider turns away, gets no session', async () => {
  const { site, provider } = await withProvider();
  // The provider gives Noa a token only if the sign-in asks for the one scope that Noa has.
  for (const [login, scopes, failure] of [
    ['noa', [], 'scope'],
    ['noa', ['tasks'], 'scope'],
    ['stranger', [], 'denied'],
  ]) {
    await site.deploy({ oidc: { ...provider.oidc, scopes } });
    const browser = visitor(site.url);
    expect(await browser.signInAs(login, 'tasks')).toBe(`${site.consoleUrl}tasks#sign-in=${failure}`);
    expect((await browser.session()).status).toBe(401);
  }
  expect(provider.tokens).toHaveLength(2);
});

test('a callback works once, and only in the browser that began it', async () => {
  const { site, browser } = await withProvider();
  const other = visitor(site.url);
  const [callback, othersCallback] = [await browser.authorize('ada'), await other.authorize('rey')];
  const landing = async (who, url) => (await who.send(url)).headers.location.slice(site.consoleUrl.length);
  expect(await landing(other, callback)).toBe('#sign-in=expired');
  // The code was issued for another verifier, so PKCE refuses it even with this browser's state.
  const mixed = new URL(othersCallback);
  mixed.searchParams.set('code', new URL(await visitor(site.url).authorize('ada')).searchParams.get('code'));
  expect(await landing(other, mixed.href)).toBe('#sign-in=fault');
  expect((await other.session()).status).toBe(401);

  expect(await landing(browser, callback)).toBe('');
  expect(await landing(browser, callback)).toBe('#sign-in=expired');
  for (const query of ['', '?state=%00;%20=&state=b', '?error=<b>']) {
    expect(await landing(other, `/console/callback${query}`)).toBe('#sign-in=expired');
  }
});

test('two tabs can sign in at once', async () => {
  const { site, browser } = await withProvider();
  const callbacks = {
    tasks: await browser.authorize('ada', 'tasks'),
    agents: await browser.authorize('ada', 'agents'),
  };
  for (const [view, callback] of Object.entries(callbacks)) {
    expect((await browser.send(callback)).headers.location).toBe(site.consoleUrl + view);
  }
});

test('a sign-in returns to no address outside the console', async () => {
  const { site, browser } = await withProvider();
  const outside = ['https://other.example/', '//other.example/a2a/console/', '/\\other.example', '\t//other.example'];
  for (const returnTo of [...outside, 'javascript:alert(1)', '../agents', '%2e%2e/x', '/', 'x'.repeat(5000)]) {
    expect(await browser.signInAs('ada', returnTo)).toBe(site.consoleUrl);
  }
});

test('the log says why a sign-in could not be completed', async () => {
  const { site, provider, browser, logged } = await withProvider({ audience: 'another-service' });
  provider.down = true;
  expect((await browser.send('/console/api/sign-in/oidc', { body: {} })).status).toBe(503);
  expect(logged()).toContain('Cannot reach');
  provider.down = false;
  expect(await browser.signInAs('ada')).toMatch(/#sign-in=fault$/);
  expect(logged()).toContain('\\"aud\\" is not valid');

  vi.stubEnv('CONSOLE_SECRET', 'a-wrong-secret');
  await site.deploy({ oidc: provider.oidc });
  expect(await browser.signInAs('ada')).toMatch(/#sign-in=fault$/);
  expect(logged()).toMatch(/invalid_client|id or secret/);
  expect((await browser.session()).status).toBe(401);
});

test('a provider that is down is not asked without end', async () => {
  const { site, provider } = await withProvider();
  provider.down = true;
  const statuses = [];
  for (let count = 0; count < 11; count++) {
    statuses.push((await visitor(site.nodes[0].url).send('/console/api/sign-in/oidc', { body: {} })).status);
  }
  expect(statuses).toEqual([...Array(10).fill(503), 429]);
});

test.each([
  [{ clientId: 'console', clientSecretEnv: 'NO_SUCH_SECRET' }, 'The variable NO_SUCH_SECRET is not set.'],
  [{ clientId: 'console', clientSecretEnv: 'pasted-secret' }, 'The variable that clientSecretEnv names is not set.'],
  [{}, "The console's clientId is missing."],
])('a server does not start with the client %j', async (client, message) => {
  const auth = { oidc: { issuer: 'http://127.0.0.1:1', audience: 'agents', console: client } };
  await expect(serving(() => 'ok', { admin: true, auth })).rejects.toThrow(message);
});

test("someone with only a scope of their own, as an approval's is, gets the inbox and no tasks", async () => {
  const { site, provider, browser } = await withProvider();
  await site.deploy({ oidc: { ...provider.oidc, console: { ...provider.oidc.console, scopes: ['tasks'] } } });
  expect(await browser.signInAs('noa')).toBe(site.consoleUrl);
  expect((await browser.session()).json).toMatchObject({ mayRead: false, mayAct: false });
  expect((await browser.send('/admin/v1/approvals')).json.items).toEqual([]);
  expect((await browser.send('/admin/v1/tasks')).status).toBe(403);
});
