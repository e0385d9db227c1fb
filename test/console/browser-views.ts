import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { defineLimit } from 'baton-a2a';
import { expect } from 'vitest';
import { receiver, status } from '../outbox/receiver.js';
import { agentOf, serving } from '../support/agents.js';
import { ROOT, test } from '../support/process.js';
import { call, userMessage } from '../support/rpc.js';
import { modelStep } from '../support/tokens.js';
import { button, link, openConsole, panel, shows, type } from './browser-harness.js';

export function views() {
  test('the tokens of each call, of a task and of its run', async () => {
    const child = agentOf({ name: 'child', run: (task) => modelStep(task, '<b>small</b>', 7, 3) });
    const server = await serving(async (task) => {
      await modelStep(task, 'large', 1000, 20);
      await task.call(child, 'Go');
      await modelStep(task, 'large', 200, 5);
    });
    const page = await openConsole(server, `tasks/${(await server.send('Go')).task.id}`);
    await shows(panel(page, 'Summary'), '1,200 tokens in, 25 out, over 2 calls (large)');
    await shows(panel(page, 'Timeline'), '1,000 tokens in, 20 out (large)');
    await link(page, 'See the run').click();
    await shows(panel(page, 'Summary'), '1,207 tokens in, 28 out, over 3 calls', '<b>small</b>: 7 tokens in');
  });

  test("the review loop's diagram, by keyboard, from `baton console`", async ({ workspace }) => {
    const script = join(ROOT, 'examples/review-loop/run.js');
    await promisify(execFile)(process.execPath, [script, 'approved', workspace.folder]);
    const command = workspace.spawn(['console', '--db', 'orchestrator.db', '--port', '0']);
    const [, url] = await command.printed(/(http:\S+)\/console\//);
    const page = await openConsole({ url }, 'tasks', { viewport: { width: 1280, height: 1200 } });
    await page.getByRole('link', { name: 'specification' }).click();
    await link(page, 'See the run').click();

    const arrows = page.getByRole('listbox', { name: 'Arrows' }).getByRole('option');
    await shows(arrows.last(), 'review-loop to local: result');
    const labels = await arrows.allTextContents();
    const round = [
      'review-loop to builder',
      'builder to review-loop',
      'review-loop to reviewer',
      'reviewer to review-loop',
    ];
    const handovers = labels.flatMap(
      (text) => /[a-z-]+ to [a-z-]+(?=: (submit|result))/.exec(text.replace(/.*?\d m?s/, ''))?.[0] ?? [],
    );
    expect(handovers).toEqual(['local to review-loop', ...round, ...round, 'review-loop to local']);

    await page.keyboard.press('Tab');
    const critique = labels.findIndex((text) => text.includes('reviewer to review-loop: result'));
    for (let at = -1; at < critique; at++) await page.keyboard.press('ArrowDown');
    await shows(panel(page, 'Payload'), '"approved": false', 'Add a label.');
    await page.reload();
    await shows(panel(page, 'Payload'), '"approved": false');
  });

  test('a limit shows who holds it and how many wait, and a timeline names it', async () => {
    const limit = defineLimit('model', { concurrency: 1, rate: { count: 500, per: '1m' } }).for('<b>acme</b>');
    const server = await serving((task) => task.step('think', ({ signal }) => once(signal, 'abort'), { limit }));
    const send = async (text) =>
      (
        await call(server.url, 'SendMessage', {
          message: userMessage(text),
          configuration: { returnImmediately: true },
        })
      ).task.id;
    const holder = await send('first');
    const page = await openConsole(server, 'limits');
    await shows(page.getByRole('main'), '1 at once, 500 per 1m', '<b>acme</b>', holder.slice(-8));
    const waiter = await send('second');
    await page.goto(new URL(`tasks/${waiter}`, page.url()).href);
    await shows(panel(page, 'Timeline'), 'waits for the limit model (<b>acme</b>)');
    await link(page, 'Limits').click();
    await shows(page.getByRole('main'), '1 held', '1 waiting');
    for (const id of [waiter, holder]) await call(server.url, 'CancelTask', { id });
  });

  test('waiting tasks are found, answered and cancelled, and a failure shows its cause', async () => {
    const server = await serving(async (task) => {
      if (task.text === 'broken') throw new Error('The disk is on fire');
      return (await task.ask('Which one?')).text;
    });
    const page = await openConsole(server, 'tasks');
    await shows(page.getByRole('main'), 'No tasks yet');
    await page.keyboard.press('Tab');
    await shows(page.locator(':focus'), 'Skip to the content');
    for (const text of ['first', 'second', 'broken']) await server.send(text);

    const listed = () => page.locator('td:first-child').allTextContents();
    await link(page, '2 waiting for an answer').click();
    await expect.poll(listed).toEqual(['second', 'first']);
    await link(page, 'first').click();
    await type(page, 'That one');
    await shows(panel(page, 'result'), 'That one');
    await page.goBack();
    await expect.poll(listed).toEqual(['second']);
    await link(page, 'second').click();
    await button(page, 'Cancel…').click();
    await button(page, 'Cancel task').click();
    await shows(panel(page, 'Summary'), 'canceled');

    await page.goBack();
    await page.getByRole('combobox', { name: 'State' }).selectOption('failed');
    await page.reload();
    await expect.poll(listed).toEqual(['broken']);
    await link(page, 'broken').click();
    await shows(panel(page, 'What went wrong'), 'The disk is on fire');
    await link(page, 'Overview').click();
    await shows(panel(page, 'Tasks over time'), '3 started', '3 finished', '1 failed');
    await page.goto(`${server.consoleUrl}nowhere`);
    await shows(page.getByRole('heading'), 'Not found');
  });

  test('a long log is read once, and only its visible rows are drawn', async () => {
    const server = await serving(async (task) => {
      await Promise.all(Array.from({ length: 3000 }, (_, index) => task.step('item', () => index)));
    });
    const { task } = await server.send('many');
    const page = await openConsole(server, `tasks/${task.id}`);
    const rows = page.getByRole('option');
    await expect.poll(() => rows.first().getAttribute('aria-setsize')).toBe('3003');
    await page.getByRole('listbox').press('End');
    await shows(panel(page, 'Entry 3003'), 'TASK_STATE_COMPLETED');
    await shows(page.getByRole('option', { selected: true }), 'completed');
    expect(await rows.count()).toBeLessThan(60);
    const fetched = await page.evaluate(() => performance.getEntriesByType('resource').map(({ name }) => name));
    expect(fetched.filter((url) => url.endsWith('/log?after=0'))).toHaveLength(1);
  });

  test('a failing delivery is tried again, long before it is due', async () => {
    const hook = await receiver(status(503, { 'retry-after': '3600' }));
    const server = await serving(() => 'done');
    await server.send('go', {}, { taskPushNotificationConfig: { url: hook.url } });
    const page = await openConsole(server, 'deliveries');
    await shows(page.getByRole('table'), hook.origin, 'retrying', '503', /in \d+ min/);

    hook.answer = status(204);
    await button(page, 'Try again').click();
    await shows(page.getByRole('main'), 'Nothing waits to be delivered');
    expect(hook.gists()).toContain('completed');
  });
}
