import { beforeEach, describe, expect, it, vi } from 'vitest';
import { inMemory, latch } from '../support/agents.js';

let emitted;
beforeEach(() => void (emitted = vi.spyOn(process, 'emitWarning').mockImplementation(() => undefined)).mockClear());

async function warningsOf(run, options?) {
  const agent = inMemory(run, options);
  for (const text of ['first', 'second']) expect((await agent.send(text)).state).toBe('completed');
  return agent.warnings;
}

const mail = (to) => `mailed ${to}`;
const wrap = (body) => () => body();
const wrappedStep = (task, name, body) => task.step(name, wrap(body));
async function* chunks(text) {
  yield text;
}

describe.each([false, true])('with replay: %s', (replay) => {
  it.each(
    Object.entries({
      'bodies that differ': async (task) => {
        await task.step('mail', () => mail('customer'));
        await task.sleep('1d');
        await task.step('mail', () => mail('manager'));
      },
      'bodies from a list': async (task) => {
        for (const body of [() => mail('customer'), () => mail('manager')]) await task.step('mail', body);
      },
      streams: async (task) => {
        for (const source of [() => chunks('a'), () => chunks('b')]) await task.stream('mail', source);
      },
      'bodies that are wrapped': async (task) => {
        await task.step('mail', mail.bind(null, 'customer'));
        await task.step('mail', mail.bind(null, 'manager'));
      },
      'a helper that wraps each body': async (task) => {
        await wrappedStep(task, 'mail', () => mail('customer'));
        await wrappedStep(task, 'mail', () => mail('manager'));
      },
      'one scope, opened twice': async (task) => {
        await task.scope('a').step('mail', () => mail('customer'));
        await task.scope('a').step('mail', () => mail('manager'));
      },
    }),
  )('warns once of steps that share a name: %s', async (_, run) => {
    expect(await warningsOf(run, { replay })).toEqual([expect.stringMatching(/^Two different steps are named "mail"/)]);
  });

  it.each(
    Object.entries({
      'a loop': async (task) => {
        for (const to of ['a', 'b']) await task.step('mail', () => mail(to));
        for (const to of ['a', 'b']) await task.stream('draft', () => chunks(to));
        await Promise.all(['a', 'b'].map((to) => wrappedStep(task, 'copy', () => mail(to))));
      },
      'a step before a loop and inside it': async (task) => {
        const poll = () => wrappedStep(task, 'poll', () => 1);
        let count = (await poll()) + (await task.step('count', () => 1));
        while (count < 5) count += (await poll()) + (await task.step('count', () => 1));
      },
      recursion: async (task) => {
        const page = async (left) => (await task.step('page', () => left)) && page(left - 1);
        await page(3);
      },
      'other scopes': async (task) => {
        await task.scope('a').step('mail', () => mail('customer'));
        await task.scope('b').step('mail', () => mail('manager'));
      },
      'other tasks': async (task) => {
        if (task.text === 'first') await task.step('mail', () => mail('customer'));
        else await task.step('mail', () => mail('manager'));
      },
    }),
  )('does not warn of %s', async (_, run) => {
    expect(await warningsOf(run, { replay })).toEqual([]);
  });
});

it('says where the two steps are', async () => {
  const [warning] = await warningsOf(async (task) => {
    await wrappedStep(task, 'mail', () => 1);
    await wrappedStep(task, 'mail', () => 2);
  });
  const [, first, second] = /at test.testing.warnings.test.ts:(\d+) and test.testing.warnings.test.ts:(\d+)\./.exec(
    warning,
  );
  expect(Number(second) - Number(first)).toBe(1);
});

it("gives the node's warnings to the test and to the process, each once", async () => {
  const warnings = await warningsOf(async (task) => {
    void task.step('audit', () => Promise.reject(new RangeError('Too late.')));
    await task.sleep('1s');
    void task.step('notify', () => latch().opened);
  });
  expect(warnings).toEqual([
    'run returned before these operations had finished. Is an await missing? (step:notify#1)',
    'These operations failed, and nothing awaited them. (step:audit#1: RangeError: Too late.)',
  ]);
  expect(emitted.mock.calls).toEqual(warnings.map((warning) => [warning, 'BatonWarning']));
});

it('does not warn of the error that fails a task', async () => {
  const agent = inMemory(() => Promise.reject(new Error('Broken.')));
  expect((await agent.send('go')).error.message).toBe('Broken.');
  expect(agent.warnings).toEqual([]);
});
