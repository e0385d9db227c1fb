import { TaskFailed } from 'baton-a2a';
import { describe, expect, test } from 'vitest';
import { agentOf } from '../support/agents.js';
import { deployed, effects } from './deployment.js';

const inOrder = (work, names, version?) => ({
  version,
  async run(task) {
    for (const name of names.split(' ')) await work.step(task, name);
    return 'done';
  },
});
const distinct = (keys) => new Set(keys).size;

describe('a retry', () => {
  test('keeps results, answers, artifacts and calls, and the failed step keeps its key', async () => {
    const work = effects('ship');
    const callee = agentOf({
      name: 'callee',
      run: async (task) => (await work.step(task, 'quote'), (await task.ask('Sure?')).text),
    });
    const world = await deployed(async (task) => {
      await task.progress('Starting');
      await task.artifact('draft', 'first');
      await task.artifact('draft', 'second');
      await task.stream('essay', async function* () {
        yield* ['a', 'b'];
        work.done.push('essay');
      });
      const answer = await task.ask('Ship?');
      const reply = await task.call(callee, 'go');
      await task.sleep('1d');
      await work.step(task, 'ship');
      await work.step(task, 'mail');
      return `${answer.text} ${reply.text}`;
    });
    const id = await world.send();
    await world.answer(id, 'yes');
    await world.answer(id, 'sure');
    await world.after('2d');
    expect((await world.get(id)).state).toBe('failed');

    work.broken.add('mail');
    work.broken.delete('ship');
    const first = await world.retry(id);
    work.broken.clear();
    const second = await world.retry(first);

    const { state, task } = await world.get(second);
    expect([state, task.metadata]).toEqual(['completed', { retryOf: first }]);
    expect(task.artifacts.map(({ name, parts }) => [name, parts.map(({ text }) => text).join('')])).toEqual([
      ['draft', 'second'],
      ['essay', 'ab'],
      ['result', 'yes sure'],
    ]);
    expect(task.history.map(({ parts }) => parts[0].text)).toEqual(['go', 'Ship?', 'yes', 'Sure?', 'sure']);
    expect(work.done).toEqual(['essay', 'quote', 'ship', 'mail']);
    expect([work.keys.ship, work.keys.mail].map((keys) => [keys.length, distinct(keys)])).toEqual([
      [2, 1],
      [2, 1],
    ]);
  });

  test('does a step that failed on purpose again', async () => {
    let closed = true;
    const world = await deployed((task) =>
      task.step('open', () => (closed ? Promise.reject(new TaskFailed('Closed.')) : 'open')),
    );
    const id = await world.send();
    closed = false;
    expect((await world.get(await world.retry(id))).text).toBe('open');
  });

  test('from an operation does it and what follows under new keys, and keeps the other branch', async () => {
    const work = effects('last');
    const branch = (task, names) => inOrder(work, names).run(task);
    const world = await deployed((task) =>
      Promise.all([branch(task, 'a b c'), branch(task, 'x y z')]).then(() => work.step(task, 'last')),
    );
    const id = await world.send();
    work.broken.clear();
    work.done.length = 0;
    expect((await world.get(await world.retry(id, 'step:b#1'))).state).toBe('completed');
    expect(work.done).toEqual(['b', 'c', 'last']);
    expect(['b', 'c', 'last'].map((name) => distinct(work.keys[name]))).toEqual([2, 2, 2]);
  });

  test('from an operation in a retry keeps what came before it', async () => {
    const work = effects('d');
    const world = await deployed(inOrder(work, 'a b c d', 1));
    const first = await world.retry(await world.send());
    work.broken.clear();
    await world.retry(first, 'step:b#1');
    expect(work.done).toEqual(['a', 'b', 'c', 'b', 'c', 'd']);
  });

  test('gives a new key to a step that succeeded only after the failure', async () => {
    const work = effects('ship');
    const world = await deployed((task) => work.step(task, 'ship').finally(() => work.step(task, 'report')));
    const id = await world.send();
    work.broken.clear();
    await world.retry(id);
    expect([work.done, distinct(work.keys.report)]).toEqual([['report', 'ship', 'report'], 2]);
  });

  test('of a canceled task asks its open question again, whatever the text is now', async () => {
    const work = effects();
    const asking = (text) => (task) => work.step(task, 'a').then(() => task.ask(text));
    const world = await deployed(asking('Refnud?'));
    const id = await world.send();
    await world.node.runtime.cancelAny(id);
    await world.deploy(asking('Refund?'));
    expect(await world.get(await world.retry(id))).toMatchObject({ state: 'input-required', text: 'Refund?' });
    expect(work.done).toEqual(['a']);
  });

  test('of a retry that never ran inherits from the task before it', async () => {
    const work = effects('b');
    const world = await deployed(inOrder(work, 'a b'));
    const id = await world.send();
    await world.node.stop(0);
    const neverRan = await world.queueRetry(id);
    await world.node.runtime.cancelAny(neverRan);
    work.broken.clear();
    await world.deploy(inOrder(work, 'a b'));
    await world.retry(neverRan);
    expect(work.done).toEqual(['a', 'b']);
  });

  test.each([undefined, 1])('pauses if the code no longer reaches a finished step (version %s)', async (version) => {
    const work = effects('ship');
    const world = await deployed(inOrder(work, 'charge ship', version));
    const id = await world.send();
    await world.deploy(inOrder(work, 'bill send', version));
    const retry = await world.retry(id);
    expect((await world.get(retry)).pause.reason).toMatch(/step:charge#1/);
    await world.deploy(inOrder(work, 'charge send', version));
    expect([(await world.get(retry)).state, work.done]).toEqual(['completed', ['charge', 'send']]);
  });
});
