/** What differs between browsers, in real Firefox: the clipboard, downloads and date fields. */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { data, file } from 'baton-a2a';
import { expect, test } from 'vitest';
import { serving } from '../support/agents.js';
import { requires } from '../support/requires.js';
import { FIREFOX, firefoxForSuite, openConsole, paste, shows } from './firefox-harness.js';

requires(FIREFOX)('the console in Firefox', () => {
  firefoxForSuite();

  test('an artifact is copied and saved', async () => {
    const bytes = Buffer.from([0, 255, 13, 10]);
    const server = await serving(async (task) => {
      await task.artifact('scan', file({ bytes, filename: 'reçu.bin' }));
      await task.artifact('order', data({ id: 'A-17' }));
    });
    const { page, downloads } = await openConsole(server, `tasks/${(await server.send('go')).task.id}`);
    await page.locator('button::-p-text(Copy)').click();
    await shows(page, 'Copied');
    expect(JSON.parse(await paste(page))).toEqual({ id: 'A-17' });
    await page.locator('a::-p-text(Download)').click();
    await expect.poll(() => readFile(join(downloads, 'reçu.bin'))).toEqual(bytes);
  });

  test('a date that is typed filters the tasks, and outlasts a reload', async () => {
    const server = await serving(() => 'done');
    await server.send('of today');
    const { page } = await openConsole(server, 'tasks');
    const field = 'label::-p-text(Opened before) input';
    await shows(page, 'of today');
    await page.type(field, '010220200304P');
    await shows(page, 'No task matches');
    await page.reload();
    await expect.poll(() => page.$eval(field, ({ value }) => value)).toBe('2020-01-02T15:04');
  });
});
