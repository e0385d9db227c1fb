import { mount, text } from 'baton-a2a';
import express from 'express';
import { expect, onTestFinished, test } from 'vitest';
import { apiKeys, cluster, KEYS, listening } from '../server/admin/sign-in/harness.js';
import { startProvider } from '../server/admin/sign-in/provider.js';
import { agentOf, recordingLogger } from '../support/agents.js';
import { userMessage } from '../support/rpc.js';
import { button, link, openConsole, overflows, panel, shows } from './browser-harness.js';

const report = () => text('<p>Refund A-17</p>', { mediaType: 'text/html' });

/** Opens a task as an ordinary caller, and resolves to its id. */
async function openTask({ url }) {
  const response = await fetch(`${url}/message:send`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'a2a-version': '1.0', 'x-api-key': KEYS.shop },
    body: JSON.stringify({ message: userMessage('Where is my refund?') }),
  });
  return (await response.json()).task.id;
}

async function enterKey(page, key) {
  await page.getByLabel('API key').fill(key);
  await page.keyboard.press('Enter');
}

async function signInAs(page, login) {
  await page.getByRole('button', { name: /^Sign in at / }).click();
  await page.getByLabel('Login').fill(login);
  await button(page, 'Continue').click();
}

export function signingIn() {
  test('at the provider, behind a proxy with two nodes, returns to the address that was asked for', async () => {
    const site = await cluster({ prefix: '/teams/a2a', agent: report });
    const provider = await startProvider(site.consoleUrl);
    await site.deploy({ apiKeys: apiKeys(), oidc: provider.oidc });
    const view = `tasks/${await openTask(site)}?from=ticket`;
    const page = await openConsole(site, view);

    await signInAs(page, 'stranger');
    await shows(page.getByRole('alert'), 'refused at the identity provider');
    expect(page.url()).toBe(site.consoleUrl + view);
    await signInAs(page, 'ada');
    await shows(panel(page, 'Account'), 'Ada <b>Admin</b>');
    await shows(page.getByRole('main'), 'Where is my refund?');
    expect(page.url()).toBe(site.consoleUrl + view);
    // A sandboxed frame has no origin, and must still be sent the session's cookie.
    await shows(page.frameLocator('iframe').locator('body'), 'Refund A-17');
    expect(await page.evaluate(() => document.cookie + JSON.stringify(localStorage))).toBe('{}');

    await button(page, 'Sign out').click();
    await page.getByLabel('API key').waitFor();
    expect(await page.context().cookies(site.consoleUrl)).toEqual([]);
    expect(await page.content()).not.toContain('refund');
  });

  test('with a key, under mount in Express, and again when the session ends', async () => {
    const app = express();
    const url = `http://localhost:${await listening(app)}/admin`;
    const options = { url, db: ':memory:', logger: recordingLogger(), admin: true, auth: { apiKeys: apiKeys() } };
    const baton = await mount({ agents: [agentOf(report)], ...options });
    onTestFinished(() => baton.close());
    app.use('/admin', baton.handle);
    await openTask(baton);
    const page = await openConsole(baton, '../console', { viewport: { width: 375, height: 700 } });

    await enterKey(page, 'not-the-key');
    await shows(page.getByRole('alert'), 'The API key is not valid.');
    await enterKey(page, KEYS.shop);
    await shows(page.getByRole('alert'), 'needs the scope baton:read');
    await enterKey(page, KEYS.support);
    await shows(panel(page, 'Account'), 'key:support', 'Read only');
    for (const width of [1280, 1260, 375]) {
      await page.setViewportSize({ width, height: 700 });
      expect(await overflows(page), `${width} px`).toBe(false);
    }
    await link(page, 'Agents').click();
    await link(page, 'subject').click();
    await shows(page.getByRole('main'), 'Signing in to the console does not let you call agents');
    await link(page, 'Tasks').click();
    await link(page, 'Where is my refund?').click();
    await shows(page.frameLocator('iframe').locator('body'), 'Refund A-17');
    const address = page.url();

    await page.context().clearCookies();
    await page.evaluate(() => document.dispatchEvent(new Event('visibilitychange', { bubbles: true })));
    await shows(page.getByRole('main'), 'Your session has ended.');
    expect(await page.content()).not.toContain('refund');
    await enterKey(page, KEYS.ops);
    await shows(page.getByRole('main'), 'Where is my refund?');
    expect(await panel(page, 'Account').textContent()).toBe('key:opsSign out');
    expect(page.url()).toBe(address);
    expect(await page.content()).not.toContain(KEYS.ops);

    await link(page, 'Overview').click();
    await page.context().clearCookies();
    await page.getByLabel('API key').waitFor();
  });

  test('at another address than the public one says where to go', async () => {
    const site = await cluster();
    await site.deploy({ apiKeys: apiKeys() });
    const page = await openConsole(site.nodes[0]);
    await enterKey(page, KEYS.ops);
    await shows(page.getByRole('alert'), `open ${site.consoleUrl}`);
  });
}
