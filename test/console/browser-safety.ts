import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { file, parts, text } from 'baton-a2a';
import { expect, onTestFinished } from 'vitest';
import { receiver, status } from '../outbox/receiver.js';
import { agentOf, serving } from '../support/agents.js';
import { test } from '../support/process.js';
import {
  button,
  download,
  link,
  newPage,
  openConsole,
  overflows,
  panel,
  PIXEL,
  shows,
  type,
} from './browser-harness.js';

const MARKUP = `"'></pre><img id=injected src=x onerror="alert(1)"><script id=injected>alert(1)</script>`;

/** Another origin on loopback, which records the URLs that are requested of it. */
async function otherOrigin() {
  const requested = [];
  const server = createServer((request, response) => {
    requested.push(request.url);
    response.writeHead(200, { 'content-type': 'text/html' }).end('<body>');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requested };
}

export function safety() {
  test('markup stays text in every view, and fits a narrow window', async () => {
    const callee = agentOf({ name: 'callee', run: (task) => task.text });
    const server = await serving({
      description: MARKUP,
      card: { documentationUrl: 'javascript:alert(1)', provider: { organization: MARKUP, url: MARKUP } },
      skills: [{ id: MARKUP, name: MARKUP, description: MARKUP, tags: [MARKUP], examples: [MARKUP] }],
      async run(task) {
        await task.step(task.text, () => task.text);
        await task.progress(task.text);
        await task.call(callee, task.text);
        await task.artifact(task.text, parts(...task.message.parts), { description: task.text });
        throw new Error((await task.ask(task.text)).text);
      },
    });
    const hook = await receiver(status(410));
    const sent = [
      { text: MARKUP },
      { data: { [MARKUP]: MARKUP } },
      { raw: btoa(MARKUP), filename: MARKUP, mediaType: MARKUP },
      { url: `javascript:alert(1)//${MARKUP}` },
    ];
    const metadata = { skill: MARKUP, correlationId: MARKUP, [MARKUP]: MARKUP };
    const fields = { messageId: MARKUP, contextId: MARKUP, metadata };
    await server.send(sent, fields, { taskPushNotificationConfig: { url: `${hook.url}?${MARKUP}`, token: 'hush' } });

    const page = await openConsole(server, '', { viewport: { width: 380, height: 800 }, colorScheme: 'dark' });
    const staysText = async (locator, expected = MARKUP) => {
      await shows(locator, expected);
      expect(await page.locator('#injected, [onerror], [href^=javascript], main script').count()).toBe(0);
      expect(await overflows(page)).toBe(false);
    };
    await staysText(panel(page, 'Latest tasks'));
    await link(page, 'Tasks').click();
    await staysText(page.getByRole('table'));
    await page.locator('tr', { hasText: 'subject' }).getByRole('link').first().click();
    await staysText(panel(page, 'Summary'));
    await staysText(panel(page, 'Waiting for an answer'));
    await staysText(panel(page, MARKUP));
    await page.getByRole('option', { name: 'submitted' }).click();
    await staysText(panel(page, 'Entry 1'), '<img id=injected');
    await type(page, MARKUP);
    await staysText(panel(page, 'What went wrong'));
    await link(page, 'See the run').click();
    await staysText(panel(page, 'Sequence'));
    await page.getByRole('option').first().click();
    await staysText(panel(page, 'Payload'), '<img id=injected');
    await page.goto(`${server.consoleUrl}tasks?${new URLSearchParams({ context: MARKUP, agent: MARKUP })}`);
    await staysText(panel(page, 'Filters'));
    await link(page, 'Deliveries').click();
    await staysText(page.getByRole('table'), hook.origin);
    expect(await page.content()).not.toMatch(/hush|secret-path/);
    await link(page, 'Agents').click();
    await staysText(page.getByRole('main'));
    await link(page, 'Try it').click();
    await button(page, MARKUP).click();
    await page.keyboard.press('Enter');
    await shows(page.getByRole('log'), 'input-required');
    await staysText(page.getByRole('log'));
  });

  test('HTML and SVG are shown, but run no script and load nothing, even when opened alone', async () => {
    const other = await otherOrigin();
    const script = `<script>document.getElementById('mark').textContent = 'ran'; fetch('${other.url}/fetch')</script>`;
    const html = `<link rel=stylesheet href="${other.url}/style"><p id=mark>inert</p><img src="${other.url}/img">
      <iframe src="${other.url}/frame"></iframe><meta http-equiv=refresh content="0;${other.url}/away">${script}`;
    const svg = `<svg xmlns="http://www.w3.org/2000/svg"><text id="mark" y="20">inert</text>
      <image href="${other.url}/image" width="9" height="9"/>${script}</svg>`;
    const server = await serving(() =>
      parts(
        text(html, { mediaType: 'text/html', filename: 'page.html' }),
        file({ bytes: Buffer.from(svg), mediaType: 'image/svg+xml' }),
        file({ bytes: Buffer.from(PIXEL, 'base64'), mediaType: 'image/png' }),
        file({ url: `${other.url}/linked.png`, mediaType: 'image/png' }),
      ),
    );
    const page = await openConsole(server, `tasks/${(await server.send('go')).task.id}`);
    await link(page, `${other.url}/linked.png`).scrollIntoViewIfNeeded();
    await expect.poll(() => page.locator('img').evaluate((image) => image.naturalWidth)).toBe(1);

    const frames = await page.locator('iframe[sandbox=""]').all();
    expect(frames).toHaveLength(2);
    const alone = await newPage();
    for (const frame of frames) {
      await shows(frame.contentFrame().locator('#mark'), 'inert');
      await alone.goto(server.url + (await frame.getAttribute('src')));
      expect(await alone.locator('#mark').textContent()).toBe('inert');
    }
    expect(await download(link(page, 'Download').first())).toEqual({ name: 'page.html', bytes: Buffer.from(html) });
    expect(other.requested).toEqual([]);
  });

  test('Markdown runs no script and loads nothing, however it is written', async () => {
    const other = await otherOrigin();
    const markdown = [
      `# Title ${MARKUP}`,
      `<img src="${other.url}/html"><script>alert(1)</script>`,
      `![chart](${other.url}/image) ![inline](data:image/png;base64,${PIXEL}) ![own](/console/api/tasks)`,
      '[a](javascript:alert(1)) [b](&#106;avascript:alert(1)) <javascript:alert(1)> [c][ref] [d](//host.test) [e](/console/)',
      '[ref]: JaVaScRiPt:alert(1)',
      `&lt;b&gt; [fine](${other.url}/page?a&amp;b)`,
    ].join('\n\n');
    const nested = ['> '.repeat(9000), '> '.repeat(100), '_a *'.repeat(5000)].map((start) => text(`${start}deep`));
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><image href="${other.url}/svg"/></svg>`;
    const server = await serving(async (task) => {
      await task.artifact('report', markdown);
      await task.artifact('nested', parts(...nested));
      await task.artifact('drawing', text(svg, { mediaType: 'image/svg+xml' }));
    });
    const page = await openConsole(server, 'agents/subject');
    const isInert = async () => {
      const report = page.locator('.markdown', { hasText: 'Title' });
      await shows(report, '<script>alert(1)</script>', '[a](javascript:alert(1))', '<b> fine');
      const links = await report.locator('a').evaluateAll((all) => all.map(({ href }) => href));
      expect(links).toEqual([`${other.url}/image`, `${other.url}/page?a&b`]);
      expect(await report.locator('img, script, b').count()).toBe(0);
    };
    await type(page, 'go');
    await isInert();
    await expect.poll(() => page.locator('img').evaluate((image) => image.naturalWidth)).toBe(9);
    await shows(page.getByRole('log'), /(deep[^]*){3}/);
    await link(page, 'Open the task').click();
    await panel(page, 'report').waitFor();
    await isInert();
    expect(other.requested).toEqual([]);
  });

  test('a page of another origin can neither read nor act', async () => {
    const server = await serving(async (task) => {
      await task.artifact('picture', file({ bytes: Buffer.from(PIXEL, 'base64'), mediaType: 'image/png' }));
      await task.ask('Go on?');
    });
    const { id } = (await server.send('private')).task;
    const page = await newPage();
    await page.goto((await otherOrigin()).url);

    // The browser hides most answers from the page, so they are read where the server gives them.
    const answers = [];
    const record = ({ request, response }) => {
      if (/^\/(console\/api|agents)\//.test(request.url)) answers.push(response.statusCode);
    };
    subscribe('http.server.response.finish', record);
    onTestFinished(() => void unsubscribe('http.server.response.finish', record));

    const seen = await page.evaluate(
      async ([url, id]) => {
        const attempt = (path, init) =>
          fetch(url + path, init).then(
            ({ type }) => type,
            () => 'refused',
          );
        const embed = (tag, path) =>
          new Promise((resolve) => {
            const element = Object.assign(document.createElement(tag), { src: url + path });
            element.onload = element.onerror = (event) => resolve(event.type);
            document.body.append(element);
          });
        const cancel = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'CancelTask', params: { id } });
        const headers = { 'content-type': 'application/json' };
        await attempt('/console/api/deliveries/retry', { method: 'POST', mode: 'no-cors', body: '{}' });
        await attempt('/agents/subject?A2A-Version=1.0', { method: 'POST', mode: 'no-cors', body: cancel });
        await embed('iframe', '/console/tasks');
        return [
          await attempt('/console/api/tasks', {}),
          await attempt('/console/api/deliveries/retry', { method: 'POST', headers, body: '{}' }),
          await embed('img', `/console/api/tasks/${id}/parts/0/0`),
        ];
      },
      [server.url, id],
    );
    expect(seen).toEqual(['refused', 'refused', 'error']);
    expect(answers).toEqual([403, 403, 403, 403, 403]);
    expect(page.frames().map((frame) => frame.url())).not.toContain(`${server.consoleUrl}tasks`);
    expect(await server.stateOf(id)).toBe('TASK_STATE_INPUT_REQUIRED');
  });
}
