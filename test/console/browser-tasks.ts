/** Finding tasks: the search box, the filters, pages and causes, and a list that keeps its reader's place. */
import { expect, test } from 'vitest';
import { serving } from '../support/agents.js';
import { call, userMessage } from '../support/rpc.js';
import { button, enter, link, lists, openConsole, panel, shows } from './browser-harness.js';

const refunds = {
  version: 3,
  async run(task) {
    const [what, order = 'none'] = task.text.split(' ');
    await task.tag({ order, what });
    if (what === 'ask') await task.ask('Sure?');
    if (what === 'fail') await task.step('charge', () => Promise.reject(new TypeError('No card')));
    if (what === 'throw') throw new RangeError('Too much');
  },
};

const field = (page, name) => panel(page, 'Filters').getByLabel(name, { exact: true });
const choose = (page, name, value) => page.getByRole('combobox', { name }).selectOption(value);
/** The messages from `from` down to `to`. */
const numbered = (from, to) => Array.from({ length: from - to + 1 }, (_, index) => `ok ${from - index}`);

async function sendAll(server, texts) {
  const ids = [];
  for (const text of texts) ids.push((await server.send(text)).task.id);
  return ids;
}

export function findingTasks(newStore) {
  test('one box finds a task from any view, and each filter narrows the list and its badge', async () => {
    const server = await serving([refunds, { name: 'other', run: (task) => task.ask('Sure?') }], {
      db: await newStore(),
    });
    const send = (agent, text) => sendTo(`${server.url}/agents/${agent}`, text);
    const ids = [];
    for (const text of ['ok A-17', 'fail A-18', 'ask A-19', 'throw A-18']) ids.push(await send('subject', text));
    await send('other', 'elsewhere');
    const all = ['elsewhere', 'throw A-18', 'ask A-19', 'fail A-18', 'ok A-17'];
    const page = await openConsole(server, 'deliveries', { timezoneId: 'Pacific/Auckland' });

    for (const [text, found] of [
      [' A-17 ', ['ok A-17']],
      [ids[1], ['fail A-18']],
      [ids[2].slice(-8), ['ask A-19']],
      ['order=A-18', ['throw A-18', 'fail A-18']],
      ['local', all],
    ]) {
      await enter(page.getByRole('searchbox'), text);
      await lists(page, found);
    }
    await shows(page.getByRole('row').last(), /order=A-17.*completed\s*subject v3local/);
    await link(page, '2 waiting for an answer').waitFor();
    await choose(page, 'Agent', 'subject');
    await link(page, '1 waiting for an answer').click();
    await lists(page, ['ask A-19']);

    for (const [name, text, found] of [
      ['Version', '0', ['elsewhere']],
      ['Code', 'internal', ['throw A-18', 'fail A-18']],
      ['Caller', 'key:nobody', []],
      ['Opened before: date', '2020-01-02', []],
      ['Tag', 'order=A-18', ['throw A-18', 'fail A-18']],
    ]) {
      await link(page, 'Clear').click();
      await lists(page, all);
      await enter(field(page, name), text);
      if (found.length === 0) await shows(page.getByRole('main'), 'No task matches');
      await lists(page, found);
    }
    await enter(field(page, 'Tag'), 'what=fail');
    await field(page, 'Opened after: date').fill('2020-01-02');
    expect(new URL(page.url()).searchParams.get('since')).toBe(String(Date.parse('2020-01-02T00:00+13:00')));
    await page.reload();
    await lists(page, ['fail A-18']);
    await button(page, 'Remove tag: order=A-18').click();
    await enter(field(page, 'Version'), 'three');
    await shows(page.getByRole('alert'), 'version: must be');

    await link(page, 'Failures').click();
    await shows(page.getByRole('table'), 'RangeError');
    await link(page, 'TypeError in step:charge').click();
    await lists(page, ['fail A-18']);
    await page.goto(`${server.consoleUrl}tasks?state=TASK_STATE_COMPLETED`);
    await lists(page, ['ok A-17']);
  });

  test('pages lead both ways, and keep their filter over a reload', async () => {
    const server = await serving(refunds, { db: await newStore() });
    await sendAll(server, ['throw', ...numbered(105, 1).reverse(), 'throw']);
    const page = await openConsole(server, 'tasks?tag=what%3Dok');
    for (const [name, expected] of [
      ['Older', numbered(55, 6)],
      ['Older', numbered(5, 1)],
      ['Newer', numbered(55, 6)],
      ['Older', numbered(5, 1)],
      ['Newest', numbered(105, 56)],
    ]) {
      await link(page, name).click();
      await lists(page, expected);
      if (name === 'Older') await page.reload();
    }
    expect(await panel(page, 'Matching tasks').getByRole('navigation').textContent()).toBe('Older');
  });
}

async function sendTo(url, text) {
  return (await call(url, 'SendMessage', { message: userMessage(text) })).task.id;
}

export function navigation() {
  test('rows keep their places under the pointer, but not their states', async () => {
    const server = await serving(refunds);
    const [asking] = await sendAll(server, ['ask 1', 'ask 2']);
    const page = await openConsole(server, 'tasks?state=asking');
    await link(page, 'ask 1').hover();
    const place = await link(page, 'ask 1').boundingBox();
    await server.send('ask 3');
    await server.send('yes', { taskId: asking });
    await shows(page.getByRole('row').last(), /ask 1.*completed/);
    await button(page, 'The list has changed. Update it').waitFor();
    expect(await link(page, 'ask 1').boundingBox()).toEqual(place);
    await page.mouse.move(0, 0);
    await lists(page, ['ask 3', 'ask 2']);
  });

  test('Back, Forward and a reload return to the same place', async () => {
    const server = await serving(refunds);
    await sendAll(server, numbered(40, 1).reverse());
    const page = await openConsole(server, 'tasks', { viewport: { width: 1280, height: 400 } });
    const scrolled = () => page.evaluate(() => scrollY);
    await link(page, 'ok 10').scrollIntoViewIfNeeded();
    const inList = await scrolled();
    expect(inList).toBeGreaterThan(500);
    await link(page, 'ok 10').click();
    await shows(page.getByRole('listbox'), 'completed');
    await page.evaluate(() => scrollTo(0, 60));
    await server.send('ok 41');

    await page.goBack();
    await expect.poll(scrolled).toBe(inList);
    await lists(page, numbered(40, 1));
    await button(page, 'The list has changed. Update it').click();
    await lists(page, numbered(41, 1));
    await page.goForward();
    await expect.poll(scrolled).toBe(60);
    await page.reload();
    await expect.poll(scrolled).toBe(60);
  });

  test('any address gets the page, and a short id its task', async () => {
    const server = await serving(refunds);
    const [id] = await sendAll(server, ['ok A-17']);
    const page = await openConsole(server, 'tasks/100%');
    await shows(page.getByRole('alert'), /no such task|not found/i);
    await shows(page.getByRole('main'), 'Tasks / 100%');
    await page.goto(`${server.consoleUrl}%ff/a/%`);
    await shows(page.getByRole('heading'), 'Not found');
    await page.goto(`${server.consoleUrl}tasks/${id.slice(-8)}`);
    await shows(panel(page, 'Summary'), 'Version3', 'order=A-17');
    expect((await fetch(`${server.consoleUrl}api/tasks/100%`)).status).toBe(400);
  });
}
