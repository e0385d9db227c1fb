/** What differs between browsers, in real Firefox: the clipboard, downloads and date fields. */
import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { file } from 'baton-a2a';
import { expect, test } from 'vitest';
import { serving } from '../support/agents.js';
import { requires } from '../support/requires.js';
import { FIREFOX, firefoxForSuite, openConsole, paste, shows } from './firefox-harness.js';

requires(FIREFOX)('the console in Firefox', () => {
  firefoxForSuite();

  test('an artifact is copied whole, and saved', async () => {
    const order = 'né '.repeat(10_000);
    const bytes = Buffer.from([0, 255, 13, 10]);
    const server = await serving(async (task) => {
      await task.artifact('scan', file({ bytes, filename: 'reçu.bin' }));
      await task.artifact('order', order);
    });
    const { page, downloads } = await openConsole(server, `tasks/${(await server.send('go')).task.id}`);
    await page.locator('button::-p-text(Copy)').click();
    await shows(page, 'Copied');
    expect(await paste(page)).toBe(order);
    await page.locator('a::-p-text(Download)').click();
    await expect.poll(() => readFile(join(downloads, 'reçu.bin'))).toEqual(bytes);
  });

  test('a large file in a direct reply is saved', async () => {
    const bytes = randomBytes(3_000_000);
    const server = await serving({ run() {}, reply: () => file({ bytes, mediaType: 'application/zip' }) });
    const { page, downloads } = await openConsole(server, 'agents/subject');
    await page.locator('textarea').fill('go');
    await page.keyboard.press('Enter');
    await page.locator('a::-p-text(Download)').click();
    await expect.poll(async () => bytes.equals(await readFile(join(downloads, 'message.zip')))).toBe(true);
  });

  test('a date that is typed filters the tasks, with or without a time, and outlasts a reload', async () => {
    const server = await serving(() => 'done');
    await server.send('of today');
    const { page } = await openConsole(server, 'tasks');
    const values = () => page.$$eval('[aria-label^="Opened before"]', (inputs) => inputs.map(({ value }) => value));
    await shows(page, 'of today');
    await page.type('[aria-label="Opened before: date"]', '01022020');
    await shows(page, 'No task matches');
    await expect.poll(values).toEqual(['2020-01-02', '00:00']);
    await page.type('[aria-label="Opened before: time"]', '0304P');
    await page.reload();
    await expect.poll(values).toEqual(['2020-01-02', '15:04']);

    await page.type('[aria-label="Opened after: date"]', '0102');
    await page.click('h1');
    await shows(page, 'Not applied: give a whole date.');
  });
});
