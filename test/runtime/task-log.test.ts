import { describe, expect, test } from 'vitest';
import { dryRun } from '../../src/runtime/dry-run.js';
import { agentOf, inMemory, latch, recordingLogger } from '../support/agents.js';
import { deployed, effects } from './deployment.js';

const said = (lines) => lines.filter(({ taskId, err }) => taskId && !err).map(({ message }) => message);
const typesOf = async ({ store }, id) => (await store.read(id, {})).map(({ entry }) => entry.type);

describe.each([false, true])('with replay: %s', (replay) => {
  test('each line is written once, across sleeps, questions and branches', async () => {
    const agent = inMemory(
      async (task) => {
        task.log.info('start');
        const branch = async (name, wait) => {
          const scope = task.scope(name);
          for (const round of [1, 2]) {
            await scope.step('work', () => scope.log.info(`${name} in ${round}`));
            scope.log.info(`${name} worked ${round}`);
            await scope.sleep(wait);
            scope.log.info(`${name} woke ${round}`);
          }
        };
        await Promise.all([branch('a', '1h'), branch('b', '90m')]);
        await task.ask('Go on?');
        task.log.info('same');
        task.log.info('same');
      },
      { replay },
    );
    await (await agent.send('Go')).answer('Yes');
    const messages = agent.logs.map(({ message }) => message);
    for (const name of ['a', 'b']) {
      const expected = [1, 2].flatMap((round) => ['in', 'worked', 'woke'].map((what) => `${name} ${what} ${round}`));
      expect(messages.filter((message) => message.startsWith(`${name} `))).toEqual(expected);
    }
    expect(messages.filter((message) => !message.includes(' '))).toEqual(['start', 'same', 'same']);
  });

  test('a line that no operation follows is neither lost nor repeated', async () => {
    const agent = inMemory(
      (task) => Promise.all([task.sleep('1h'), task.step('a', () => 1).then(() => task.log.info('after a'))]),
      { replay },
    );
    await agent.send('Go');
    expect(agent.logs.map(({ message }) => message)).toEqual(['after a']);
  });
});

test('a line has the ids of its task, which its fields cannot replace, and is no warning of testAgent', async () => {
  const err = new Error('Down');
  const agent = inMemory(async (task) => {
    const { warn, error, info } = task.log;
    warn({ order: 7, taskId: 'forged' }, 'Late.');
    await task.step('charge', () => Promise.resolve().then(() => error(err)));
    info('As with console.', { order: 8 });
  });
  const { task } = await agent.send('Go', { metadata: { correlationId: 'run-1' } });
  const ids = { agent: 'subject', taskId: task.id, correlationId: 'run-1' };
  expect(agent.logs).toEqual([
    { level: 'warn', message: 'Late.', fields: { order: 7, ...ids } },
    { level: 'error', message: 'Down', fields: { err, step: 'charge', ...ids } },
    { level: 'info', message: 'As with console.', fields: { order: 8, ...ids } },
  ]);
  expect(agent.warnings).toEqual([]);
});

test('a restart repeats only the lines of the step that runs again', async () => {
  const [reached, held] = [latch(), latch()];
  const run = async (task) => {
    await task.step('a', () => 1);
    task.log.info('between');
    await task.step('b', () => (task.log.info('in b'), reached.open(), held.opened));
    task.log.info('end');
  };
  const deployment = await deployed(run);
  const id = await deployment.submit();
  await reached.opened;
  await expect.poll(() => typesOf(deployment, id)).toContain('printed');
  await deployment.node.stop(0);
  held.open();
  await deployment.deploy(run);
  expect(said(deployment.logger.lines)).toEqual(['between', 'in b', 'in b', 'end']);
});

test('a resumed task writes what follows the step that it did again', async () => {
  const { step, broken } = effects('b');
  const run = async (task) => {
    task.log.info('start');
    await step(task, 'b');
    task.log.info('end');
  };
  const deployment = await deployed({ run, onError: 'pause' });
  const id = await deployment.send();
  broken.clear();
  await deployment.resume(id);
  expect(said(deployment.logger.lines)).toEqual(['start', 'The task is paused.', 'end']);
});

test('lines that come together share one entry, and a dry replay writes none', async () => {
  const run = (count) => async (task) => {
    for (let line = 0; line < count; line++) task.log.info({ line }, 'Counting.');
    await task.ask('Go on?');
  };
  const deployment = await deployed(run(100));
  const id = await deployment.send();
  expect((await typesOf(deployment, id)).filter((type) => type === 'printed')).toHaveLength(1);

  const { store } = deployment;
  const logger = recordingLogger();
  const result = await dryRun(agentOf(run(200)), await store.get(id), await store.read(id, {}), { logger });
  expect([result.misfit, logger.lines]).toEqual([undefined, []]);
});
