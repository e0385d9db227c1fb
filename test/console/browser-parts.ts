import { randomBytes } from 'node:crypto';
import { complete, data, file, parts, text } from 'baton-a2a';
import { expect } from 'vitest';
import { latch, serving } from '../support/agents.js';
import { test } from '../support/process.js';
import { button, download, link, openConsole, panel, PIXEL, shows, type } from './browser-harness.js';

const PNG = Buffer.from(PIXEL, 'base64');
const picture = (filename) => file({ bytes: PNG, filename });

async function isSeenAndSaved(page, name) {
  const image = page.getByRole('img', { name });
  await image.scrollIntoViewIfNeeded();
  await expect.poll(() => image.evaluate(({ naturalWidth }) => naturalWidth)).toBe(1);
  expect(await download(link(page.locator('.part', { has: image }), 'Download'))).toEqual({ name, bytes: PNG });
}

export function partsOfMessages() {
  test("a file in any message is seen and saved, in Try it and on the task's page", async () => {
    const archive = randomBytes(3_000_000);
    const server = await serving({
      reply: ({ text }) => (text === 'now' ? parts(file({ bytes: archive }), picture('reply.png')) : undefined),
      async run(task) {
        await task.ask(parts(text('This one?'), picture('question.png')));
        await task.artifact('made', picture('artifact.png'));
        return complete(undefined, { message: parts(text('Done.'), picture('closing.png')) });
      },
    });
    const page = await openConsole(server, 'agents/subject');
    const sendWith = async (name, message) => {
      await page.getByLabel('Attach a file').setInputFiles({ name, mimeType: 'image/png', buffer: PNG });
      await type(page, message);
    };
    await type(page, 'now');
    await isSeenAndSaved(page, 'reply.png');
    const saved = await download(link(page, 'Download').first());
    expect([saved.name, saved.bytes.equals(archive)]).toEqual(['message.bin', true]);

    await sendWith('first.png', 'later');
    await link(page, 'Open the task').click();
    await panel(page, 'Waiting for an answer').waitFor();
    await isSeenAndSaved(page, 'question.png');
    await sendWith('answer.png', 'yes');
    const names = ['closing.png', 'first.png', 'question.png', 'answer.png', 'artifact.png'];
    for (const name of names) await isSeenAndSaved(page, name);
    await page.goBack();
    await shows(page.getByRole('log'), 'completed');
    for (const name of names) await isSeenAndSaved(page, name);
  });

  test('an artifact that is replaced by one of the same size is loaded again', async () => {
    const next = latch();
    const server = await serving(async (task) => {
      for (const digit of [1, 2]) {
        const svg = `<svg xmlns="http://www.w3.org/2000/svg"><text>version ${digit}</text></svg>`;
        await task.artifact('page', text(svg, { mediaType: 'image/svg+xml' }));
        await task.step('wait', () => next.opened);
      }
    });
    const page = await openConsole(server, `tasks/${await server.start('go')}`);
    const drawing = page.frameLocator('iframe').locator('text');
    await shows(drawing, 'version 1');
    next.open();
    await shows(drawing, 'version 2');
  });

  test('Copy takes all of a text, data or file that is too long to show', async () => {
    const long = 'né '.repeat(20_000);
    const artifacts = {
      words: text(long),
      json: data([long]),
      csv: file({ bytes: Buffer.from(long), filename: 'a.csv' }),
    };
    const server = await serving(async (task) => {
      for (const [name, content] of Object.entries(artifacts)) await task.artifact(name, content);
    });
    const path = `tasks/${(await server.send(`${long}?`)).task.id}`;
    const page = await openConsole(server, path, { permissions: ['clipboard-read', 'clipboard-write'] });
    const copies = { words: long, json: JSON.stringify([long], null, 2), csv: long, Messages: `${long}?` };
    for (const [name, whole] of Object.entries(copies)) {
      await button(panel(page, name), 'Copy').click();
      await shows(panel(page, name), 'Copied');
      expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(whole);
    }
  });

  test("an agent's Markdown is rendered, but not plain text or what a caller types", async () => {
    const markdown = '# Refund\n\n**Paid** `A-17`\n\n3. three\n\n| Sum |\n| --: |\n| 5 &euro; |\n\n```\na < b\n```';
    const server = await serving(() => parts(text(markdown), text('*as is*', { mediaType: 'text/plain' })));
    const page = await openConsole(server, 'agents/subject');
    const isRendered = async (scope) => {
      await shows(scope.getByRole('heading', { level: 3, name: 'Refund' }), /^Refund$/);
      const texts = await scope.locator('.markdown :is(strong, code, ol[start="3"], td, pre)').allTextContents();
      expect(texts).toEqual(['Paid', 'A-17', 'three', '5 €', 'a < b']);
      await shows(page.getByRole('main'), '*as is*', '2*3*4');
      await button(scope, 'Source').click();
      await shows(scope, markdown);
    };
    await type(page, '2*3*4');
    await isRendered(page.getByRole('log'));
    await link(page, 'Open the task').click();
    await isRendered(panel(page, 'result'));
  });
}
