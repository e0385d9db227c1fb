import { file, parts } from 'baton-a2a';
import { expect } from 'vitest';
import { apiKeys, cluster, KEYS, listening } from '../server/admin/sign-in/harness.js';
import { saver, withFiles } from '../server/files/harness.js';
import { serving } from '../support/agents.js';
import { test } from '../support/process.js';
import { call, userMessage } from '../support/rpc.js';
import { download, link, newPage, openConsole, PIXEL, shows } from './browser-harness.js';

const PNG = Buffer.from(PIXEL, 'base64');
const LOG = Buffer.from(`First line\n${'é'.repeat(500_000)}`);
const SCRIPT = '<script>localStorage.ran = 1</script>';
const HTML = [Buffer.from(`<h1>Report</h1>${SCRIPT}`), { filename: 'page.html' }];
const SVG = [
  Buffer.from(`<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7">${SCRIPT}</svg>`),
  { filename: 'a.svg' },
];
/** One second of silence, in 8 bits at 8 kHz. */
const WAV_HEADER = '52494646641f000057415645666d74201000000001000100401f0000401f00000100080064617461401f0000';
const WAV = Buffer.concat([Buffer.from(WAV_HEADER, 'hex'), Buffer.alloc(8000, 128)]);

async function widthOf(page, name) {
  const image = page.getByRole('img', { name });
  await image.scrollIntoViewIfNeeded();
  return image.evaluate((element) => element.decode().then(() => element.naturalWidth));
}

export function savedFiles() {
  test('are previewed and downloaded behind sign-in and a prefix', async () => {
    const agent = saver(
      [PNG, { filename: 'dot.png' }],
      [WAV, { filename: 'quiet.wav' }],
      [WAV, { mediaType: 'video/webm' }],
      [LOG, { filename: '報告.txt' }],
      HTML,
      SVG,
    );
    const site = await cluster({ agent });
    await site.deploy({ apiKeys: apiKeys() });
    const asShop = { headers: { 'x-api-key': KEYS.shop } };
    const { task } = await call(`${site.url}/`, 'SendMessage', { message: userMessage('Go') }, asShop);
    const page = await openConsole(site, `tasks/${task.id}`);
    const lengths = [];
    page.on(
      'response',
      (response) => response.request().method() === 'GET' && lengths.push(+(response.headers()['content-length'] ?? 0)),
    );
    await page.getByLabel('API key').fill(KEYS.support);
    await page.keyboard.press('Enter');

    expect([await widthOf(page, 'dot.png'), await widthOf(page, 'a.svg')]).toEqual([1, 7]);
    for (const tag of ['audio', 'video'])
      expect(await page.locator(tag).evaluate((media) => media.play().then(() => media.duration))).toBe(1);
    await shows(page.locator('.part', { hasText: 'page.html' }), '<h1>Report</h1>');
    const log = page.locator('.part', { hasText: '報告.txt' });
    await shows(log, /First line\né+Copy/, 'only its start');
    expect(Math.max(...lengths)).toBeLessThan(LOG.length);
    const saved = await download(link(log, 'Download'));
    expect([saved.name, saved.bytes.equals(LOG)]).toEqual(['報告.txt', true]);
  });

  test("are shown by `baton console`, which fetches no other server's file", async ({ workspace }) => {
    const fetched = [];
    const port = await listening(({ url }, response) => response.end(String(fetched.push(url))));
    const foreign = `http://127.0.0.1:${port}/files/baton_file_${'a'.repeat(32)}`;
    const server = await serving(async (task) =>
      parts(file({ url: foreign, filename: 'far.png' }), await saver([PNG, { filename: 'dot.png' }])(task)),
    );
    const { task } = await server.send('Go');
    await server.close();
    const [, url] = await workspace
      .spawn(['console', '--db', server.db, '--port', '0'])
      .printed(/(http:\S+)\/console\//);
    const page = await openConsole({ url }, `tasks/${task.id}`);
    expect(await widthOf(page, 'dot.png')).toBe(1);
    await shows(page.locator('.part', { hasText: 'far.png' }), 'A link, which the console does not load');
    expect(fetched).toEqual([]);
  });

  test('of HTML and SVG are saved when opened, and run nothing even if they are shown', async () => {
    const { server, urls } = await withFiles([HTML, SVG]);
    const page = await newPage();
    for (const url of urls) {
      await Promise.all([page.waitForEvent('download'), page.goto(url).catch(() => undefined)]);
      await page.route(url, async (route) => {
        const response = await route.fetch();
        await route.fulfill({ response, headers: { ...response.headers(), 'content-disposition': 'inline' } });
      });
      await page.goto(url);
      expect(await page.evaluate(() => [origin, document.querySelectorAll('script').length])).toEqual(['null', 1]);
    }
    await page.goto(`${server.url}/console/`);
    expect(await page.evaluate(() => localStorage.ran)).toBeUndefined();
  });
}
