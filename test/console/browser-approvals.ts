import { data, file, parts } from 'baton-a2a';
import { expect, test } from 'vitest';
import { adminServer, apiKeys, keyOf } from '../server/admin/harness.js';
import { serving } from '../support/agents.js';
import { call, userMessage } from '../support/rpc.js';
import { button, download, enter, link, openConsole, overflows, panel, PIXEL, shows } from './browser-harness.js';

const SCOPES = { ordinary: [], ann: ['refunds'], bob: ['refunds'], admin: ['baton:admin'] };

async function refund(task) {
  const receipt = file({ bytes: Buffer.from(PIXEL, 'base64'), filename: 'receipt.png', mediaType: 'image/png' });
  const content = parts('Refund **900** <img src=x>?', data({ order: 'A-17' }), receipt);
  return [await task.approval(content, { scope: 'refunds' }), await task.approval('Again?', { scope: 'refunds' })];
}

async function signedIn(caller, path = '', options?) {
  const server = await adminServer(refund, { publicUrl: undefined, auth: { apiKeys: apiKeys(SCOPES) } });
  const { id } = await server.send('Please');
  const page = await openConsole(server, path, options);
  await enter(page.getByLabel('API key'), keyOf(caller));
  return { ...server, id, page, cards: panel(page, 'subject') };
}

export function approvals() {
  test('an approver sees only the inbox, and a late click does not decide the next approval', async () => {
    const { id, url, as, asOwner, page, cards } = await signedIn('ann', 'tasks', {
      viewport: { width: 360, height: 700 },
    });
    const refused = [];
    page.on('response', (response) => response.status() === 403 && refused.push(response.url()));
    await shows(cards, 'Refund 900 <img src=x>?', '"order": "A-17"', 'key:ordinary');
    expect(await cards.locator('strong').textContent()).toBe('900');
    await expect.poll(() => cards.getByAltText('receipt.png').evaluate((image) => image.naturalWidth)).toBe(1);
    expect((await download(link(cards, 'Download'))).bytes.toString('base64')).toBe(PIXEL);
    await expect.poll(() => page.locator('.top a').allTextContents()).toEqual(['Approvals 1']);
    expect([await panel(page, 'Account').textContent(), await overflows(page)]).toEqual(['key:annSign out', false]);

    // The page goes on seeing the list as it was, while someone else decides and the task asks again.
    const stale = await as('ann', '/console/api/approvals');
    await page.route('**/api/approvals', (route) => route.fulfill({ json: stale.json }));
    await as('bob', `/admin/v1/tasks/${id}/deny`, {});
    await expect.poll(async () => (await as('bob', '/admin/v1/approvals')).text).toContain('Again?');
    await button(cards, 'Approve').click();
    await shows(cards.getByRole('alert'), 'already denied by key:bob');

    await page.unrouteAll();
    await shows(cards.last(), 'Again?');
    await shows(cards.first().getByRole('status'), /^It was already denied by key:bob/);
    await cards.last().getByLabel('Comment').fill('Fine');
    await button(cards.last(), 'Approve').dblclick();
    await shows(cards.last(), 'You approved it');
    await expect
      .poll(async () => (await call(url, 'GetTask', { id }, asOwner)).artifacts?.[0].parts[0].data)
      .toEqual([
        { approved: false, by: 'key:bob' },
        { approved: true, by: 'key:ann', comment: 'Fine' },
      ]);
    await shows(page.getByRole('main'), 'No approval is waiting');
    await button(page, 'Hide the closed approvals').click();
    await expect.poll(() => cards.count()).toBe(0);
    expect(refused).toEqual([]);
  });

  test('an administrator sees an approval of another scope, and cannot decide it', async () => {
    const { cards } = await signedIn('admin', 'approvals');
    await shows(cards, 'You lack the scope refunds');
    expect(await button(cards, 'Approve').count()).toBe(0);
  });

  test('a local server pages its inbox, and lets anyone deny', async () => {
    const server = await serving((task) => task.approval(`Number ${task.text}.`));
    const configuration = { returnImmediately: true };
    for (let number = 1; number <= 11; number++)
      await call(server.url, 'SendMessage', { message: userMessage(String(number)), configuration });
    const page = await openConsole(server);
    await link(page, 'Approvals 11').click();
    await expect.poll(() => panel(page, 'subject').count()).toBe(10);
    await link(page, 'Newer').click();
    await expect.poll(() => page.locator('.prose').allTextContents()).toEqual(['Number 11.']);
    await button(page, 'Deny').click();
    await shows(panel(page, 'subject'), 'You denied it');
  });
}
