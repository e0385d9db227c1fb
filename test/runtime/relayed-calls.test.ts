import { expect, test } from 'vitest';
import { agentOf } from '../support/agents.js';
import { deployed, effects } from './deployment.js';

const textsOf = ({ task }) => task.artifacts.map(({ name, parts }) => [name, parts.map(({ text }) => text).join('')]);

/** An agent that streams the number of its run, and then does the step `edit`. */
function writerOf(work) {
  let runs = 0;
  return agentOf({
    name: 'writer',
    async run(task) {
      const run = await task.step('count', () => ++runs);
      await task.stream(`essay ${run}`, async function* () {
        yield* ['run ', String(run)];
      });
      await work.step(task, 'edit');
    },
  });
}

const relaying = (work, fields = {}) => {
  const writer = writerOf(work);
  const run = async (task) => {
    await task.call(writer, 'go', { relay: true });
    await work.step(task, 'ship');
  };
  return deployed({ run, ...fields });
};

test('a retry, and its retry, keep what a kept call relayed', async () => {
  const work = effects('ship');
  const world = await relaying(work);
  const first = await world.retry(await world.send());
  work.broken.clear();
  const second = await world.get(await world.retry(first));
  expect([second.state, textsOf(second)]).toEqual(['completed', [['essay 1', 'run 1']]]);
});

test.each([
  ['that failed', 'edit', undefined],
  ['that the operator chose', 'ship', 'call#1'],
])('a retry starts afresh a call %s', async (_, broken, from) => {
  const work = effects(broken);
  const world = await relaying(work);
  const id = await world.send();
  work.broken.clear();
  expect(textsOf(await world.get(await world.retry(id, from)))).toEqual([['essay 2', 'run 2']]);
});

test('a resume starts a failed call afresh, and a later retry keeps only that', async () => {
  const work = effects('edit', 'ship');
  const world = await relaying(work, { onError: 'pause' });
  const id = await world.send();
  work.broken.delete('edit');
  await world.resume(id);
  expect(textsOf(await world.get(id))).toEqual([['essay 2', 'run 2']]);

  await world.cancel(id);
  work.broken.clear();
  const retry = await world.get(await world.retry(id));
  expect([retry.state, textsOf(retry)]).toEqual(['completed', [['essay 2', 'run 2']]]);
});
