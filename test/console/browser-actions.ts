/** Pausing, resuming, retrying and canceling, for one task and for a filter. */
import { expect, test } from 'vitest';
import { apiKeys, KEYS } from '../server/admin/sign-in/harness.js';
import { latch, serving } from '../support/agents.js';
import { userMessage } from '../support/rpc.js';
import { button, enter, link, lists, openConsole, panel, shows } from './browser-harness.js';

async function confirm(page, verb) {
  await button(page, `${verb}…`).click();
  await button(page, `${verb} task`).click();
}

export function actions() {
  test('a schedule shows its firings, and is fired now', async () => {
    const schedules = [{ id: 'leap', cron: '0 0 29 2 *', timezone: 'Europe/Paris' }];
    const page = await openConsole(await serving({ run: () => 'Done.', schedules }), 'schedules');
    await shows(page.locator('tbody'), 'Never');
    await button(page, 'Fire now').click();
    await shows(panel(page, 'Summary'), 'completed');
    await link(page, 'Schedules').click();
    await shows(page.locator('tbody'), 'completed');
  });

  test('a task is paused, resumed, canceled and retried from a step, and the audit log says so', async () => {
    const ran = [];
    const server = await serving(async (task) => {
      for (const name of ['quote', 'reserve']) await task.step(name, () => void ran.push(name));
      await task.ask('Pay?');
    });
    const { id } = (await server.send('refund')).task;
    const page = await openConsole(server, `tasks/${id}`);
    const summary = panel(page, 'Summary');
    await button(page, 'Cancel…').click();
    await page.keyboard.press('Escape');
    await shows(page.locator(':focus'), 'Cancel…');
    for (const [verb, state] of [
      ['Pause', 'paused'],
      ['Resume', 'input-required'],
      ['Cancel', 'canceled'],
    ]) {
      await confirm(page, verb);
      await shows(summary, `State${state}`);
    }

    await button(page, 'Retry…').click();
    await page.getByRole('combobox', { name: 'From' }).selectOption('step:reserve#1');
    await button(page, 'Retry task').click();
    await shows(summary, `Stateinput-requiredRetry of${id.slice(-8)}`);
    expect(ran).toEqual(['quote', 'reserve', 'reserve']);
    const retry = page.url().slice(-8);
    await link(summary, id.slice(-8)).click();
    await shows(summary, `Retried as${retry}`);
    expect(await button(page, 'Retry…').count()).toBe(0);

    await link(page, 'Audit').click();
    await expect
      .poll(() => page.locator('td strong').allTextContents())
      .toEqual(['retry', 'cancel', 'resume', 'pause']);
    await enter(page.getByLabel('Action'), 'retry');
    await shows(page.locator('tbody'), /^[^]*localretry\w{8}from: step:reserve#1done1$/);
  });

  test('a filter is counted first, then changed in batches that can be stopped and continued', async () => {
    const server = await serving((task) => task.ask('Pay?'));
    await Promise.all(Array.from({ length: 205 }, () => server.send('early')));
    const page = await openConsole(server, 'tasks?search=local');
    await shows(panel(page, 'Matching tasks'), 'use the filters without a search');
    await page.goto(`${server.consoleUrl}tasks?state=asking`);
    await button(page, 'Pause all…').click();
    const dialog = page.getByRole('dialog');
    await shows(dialog, 'state: asking', 'This changes 205 tasks');
    await server.send('late');

    const firstBatch = latch();
    await page.route('**/tasks/pause', (route) => firstBatch.opened.then(() => route.continue()), { times: 1 });
    await button(dialog, 'Pause 205 tasks').click();
    await button(dialog, 'Stop').click();
    firstBatch.open();
    await shows(dialog, 'Stopped. Paused 200 of 205 tasks.');
    await page.context().setOffline(true);
    await button(dialog, 'Continue').click();
    await shows(dialog, 'not answering');
    await page.context().setOffline(false);
    await button(dialog, 'Continue').click();
    await shows(dialog, 'Done. Paused 205 of 205 tasks.');
    await button(dialog, 'Close').click();
    await page.mouse.move(0, 0);
    await lists(page, ['late']);

    await link(page, 'Failures').click();
    await page.getByRole('row').filter({ hasText: '205' }).getByRole('link').click();
    await button(page, 'Resume all…').click();
    await button(dialog, 'Resume 205 tasks').click();
    await shows(dialog, 'Done. Resumed 205 of 205 tasks.');
    await page.goto(`${server.consoleUrl}audit`);
    await shows(page.locator('tbody'), /resume.*done205.*pause.*done205$/);
  });

  test('a bulk retry from a step names the tasks that refused', async () => {
    const server = await serving((task) => task.step(task.text, () => 'done'));
    const [, { task }] = [await server.send('mail'), await server.send('print')];
    const page = await openConsole(server, 'tasks?state=completed');
    await button(page, 'Retry all…').click();
    await page.getByLabel('From the step named').fill('mail');
    await button(page, 'Retry 2 tasks').click();
    await shows(page.getByRole('dialog'), 'Retried 1 of 2 tasks. 1 refused', `${task.id.slice(-8)} from: names no`);
  });

  test('an operator who may only read is offered no action', async () => {
    const server = await serving((task) => task.ask('Pay?'), { admin: true, auth: { apiKeys: apiKeys() } });
    await fetch(`${server.url}/message:send`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'a2a-version': '1.0', 'x-api-key': KEYS.shop },
      body: JSON.stringify({ message: userMessage('refund') }),
    });
    for (const [key, onList, onTask] of [
      [KEYS.support, [], []],
      [KEYS.ops, ['Pause all…', 'Resume all…', 'Retry all…', 'Cancel all…'], ['Pause…', 'Cancel…']],
    ]) {
      const page = await openConsole(server, 'tasks?caller=key:shop');
      const offered = () => page.getByRole('main').getByRole('button').allTextContents();
      await enter(page.getByLabel('API key'), key);
      await lists(page, ['refund']);
      expect(await offered()).toEqual(onList);
      await link(page, 'refund').click();
      await shows(panel(page, 'Waiting for an answer'), 'Pay?');
      expect(await offered()).toEqual(onTask);
    }
  });
}
