import { expect, test } from 'vitest';
import { deployed, effects } from './deployment.js';

const tagsOf = async ({ store }, id) => (await store.get(id)).tags;
const logged = async ({ store }, id) => (await store.read(id, { types: ['tagged'] })).map(({ entry }) => entry.tags);

test('a later tag replaces an earlier one, a replay logs none again, and the caller sees none', async () => {
  const deployment = await deployed({
    async run(task) {
      for (const stage of ['paid', 'held', 'paid']) {
        await task.tag({ order: 17, stage });
        await task.sleep('1h');
      }
      await task.scope('last').tag({ done: true });
    },
  });
  const id = await deployment.send();
  await deployment.after('1h');
  expect(await tagsOf(deployment, id)).toEqual({ order: '17', stage: 'held' });
  await deployment.after('2h');
  expect(await logged(deployment, id)).toEqual([
    { order: '17', stage: 'paid' },
    { stage: 'held' },
    { stage: 'paid' },
    { done: 'true' },
  ]);
  expect(JSON.stringify(await deployment.get(id))).not.toMatch(/stage|paid/);
});

test('a versioned agent may add and remove tags, and one that does not fit the log sets none', async () => {
  const { step } = effects();
  const version = (version, before, after, name = 'charge') => ({
    version,
    async run(task) {
      if (before) await task.tag(before);
      await step(task, name);
      if (after) await task.tag(after);
      for (;;) await task.sleep('1h');
    },
  });
  const deployment = await deployed(version(1, undefined, { stage: 'charged' }));
  const id = await deployment.send();
  for (const next of [version(2, { stage: 'new', order: 'A' }, { stage: 'charged' }), version(3)]) {
    await deployment.deploy(next);
    await deployment.after('1h');
    expect((await deployment.get(id)).pause).toBeNull();
  }
  await deployment.deploy(version(4, { stage: 'new' }, undefined, 'renamed'));
  await deployment.after('1h');
  expect((await deployment.get(id)).pause.cause).toBe('mismatch');
  expect(await logged(deployment, id)).toEqual([{ stage: 'charged' }, { order: 'A' }]);
});

test.each(['fail', 'pause'])(
  'under onError: %s, the row has the last tag and where the error came from',
  async (onError) => {
    const { step } = effects('charge');
    const deployment = await deployed({
      onError,
      async run(task) {
        try {
          await step(task.scope('items').scope(3), 'charge');
        } catch (cause) {
          void task.tag({ stage: 'broken' });
          throw new TypeError('Wrapped.', { cause });
        }
      },
    });
    expect(await deployment.store.get(await deployment.send())).toMatchObject({
      tags: { stage: 'broken' },
      errorName: 'TypeError',
      failedOperation: 'items/step:charge',
    });
  },
);

test('a tag that is refused says why, and sets nothing', async () => {
  const many = Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`k${index}`, 'v'.repeat(256)]));
  const refusals = [
    ['order', 'Use task.tag'],
    [{ 'a=b': 1 }, "cannot be a tag's key"],
    [{ ['k'.repeat(65)]: 1 }, "cannot be a tag's key"],
    [{ k0: 1, order: undefined }, 'The tag "order" must be a string'],
    [{ k0: NaN }, 'must be a string'],
    [{ k0: 'v'.repeat(257) }, 'has 257 characters, and the limit is 256'],
    [{ k0: 1, more: 1 }, 'at most 20 tags'],
  ];
  const deployment = await deployed({
    async run(task) {
      await task.tag(many);
      for (const [tags, message] of refusals) expect(() => task.tag(tags)).toThrow(message);
      await task.step('inside', () => void expect(() => task.tag({ k0: 1 })).toThrow('inside the step'));
    },
  });
  const id = await deployment.send();
  expect((await deployment.get(id)).state).toBe('completed');
  expect(await tagsOf(deployment, id)).toEqual(many);
});
