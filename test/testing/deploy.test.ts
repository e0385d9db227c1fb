import { beforeEach, describe, expect, it, vi } from 'vitest';
import { agentOf, inMemory, latch } from '../support/agents.js';

beforeEach(() => void vi.spyOn(process, 'emitWarning').mockImplementation(() => undefined));

/** An agent that runs one step, asks, sleeps for a day and says which code finished the task. */
function refunds(version, stepName, charge = () => 1) {
  return {
    version,
    async run(task) {
      await task.step(stepName, charge);
      await task.ask('Sure?');
      await task.sleep('1d');
      return `task ${task.version} on code ${version}`;
    },
  };
}

const dueIn = (days) => ({ metadata: { deadline: new Date(Date.now() + days * 86_400_000).toISOString() } });

describe.each([false, true])('deploy, with replay: %s', (replay) => {
  it('goes on with the new code, and runs no step again', async () => {
    const charge = vi.fn(() => 1);
    const agent = inMemory(refunds(1, 'charge', charge), { replay });
    const [toAnswer, toCancel] = [await agent.send('a'), await agent.send('b')];
    await agent.deploy(agentOf(refunds(2, 'charge', charge)));
    expect(await toAnswer.answer('yes')).toMatchObject({ text: 'task 1 on code 2', paused: undefined });
    expect((await toCancel.cancel()).state).toBe('canceled');
    expect(charge).toHaveBeenCalledTimes(2);
    expect(agent.warnings).toEqual([]);
  });

  it('runs versions side by side, in whichever order they are given', async () => {
    const agent = inMemory(refunds(1, 'charge'), { replay });
    const old = await agent.send('a');
    await agent.deploy(agentOf(refunds(1, 'charge')), agentOf(refunds(2, 'bill')));
    expect((await old.answer('yes')).text).toBe('task 1 on code 1');
    expect((await (await agent.send('b')).answer('yes')).text).toBe('task 2 on code 2');
  });

  it('shows why a task paused, keeps the clock still, and heals the task by a rollback', async () => {
    const charge = vi.fn(() => 1);
    const agent = inMemory(refunds(1, 'charge', charge), { replay });
    const asked = await agent.send('a', dueIn(30));
    const before = agent.now();
    await agent.deploy(agentOf(refunds(2, 'bill', charge)));
    const paused = await asked.answer('yes');
    expect(paused).toMatchObject({ state: 'working', error: undefined, progress: [] });
    expect(paused.paused).toEqual({
      agent: 'subject',
      cause: 'mismatch',
      reason: expect.stringMatching(/charge.*bill|bill.*charge/),
    });
    expect(agent.now()).toEqual(before);

    await agent.deploy(agentOf(refunds(1, 'charge', charge)));
    expect(await paused.after(0)).toMatchObject({ state: 'working', paused: undefined });
    expect((await paused.after('1d')).text).toBe('task 1 on code 1');
    expect(charge).toHaveBeenCalledOnce();
  });

  it('shows the error that paused a task, until a higher version fixes it', async () => {
    const failing = (version, body) => ({ version, onError: 'pause', run: (task) => task.step('pay', body) });
    const agent = inMemory(
      failing(1, () => Promise.reject(new RangeError('Too much.'))),
      { replay },
    );
    const paused = await agent.send('a', dueIn(1));
    expect(paused).toMatchObject({ state: 'working', paused: { cause: 'error' } });
    expect(paused.error).toMatchObject({ name: 'RangeError', message: 'Too much.' });
    await agent.deploy(agentOf(failing(2, () => 'paid')));
    expect(await paused.after(0)).toMatchObject({ text: 'paid', paused: undefined, error: undefined });
  });

  it('shows the pause of a local agent that the task called', async () => {
    const caller = (version, run) => {
      const worker = agentOf({ name: 'worker', version, onError: 'pause', run });
      return { run: async (task) => (await task.call(worker, 'go')).text };
    };
    const agent = inMemory(
      caller(1, () => Promise.reject(new Error('Broken.'))),
      { replay },
    );
    const waiting = await agent.send('a', dueIn(1));
    expect(waiting).toMatchObject({ state: 'working', paused: { agent: 'worker' }, error: { message: 'Broken.' } });
    await agent.deploy(agentOf(caller(2, () => 'fixed')));
    expect((await waiting.after(0)).text).toBe('fixed');
  });
});

it('warns of a recorded step that an agent with no version no longer reaches', async () => {
  const agent = inMemory(refunds(undefined, 'charge'));
  const asked = await agent.send('a');
  await agent.deploy(agentOf(refunds(undefined, 'bill')));
  expect((await asked.answer('yes')).state).toBe('completed');
  expect(agent.warnings).toEqual([expect.stringMatching(/did not reach.*step:charge#1/)]);
});

it('lets a deadline end a paused task, when the test moves the clock', async () => {
  const agent = inMemory({ onError: 'pause', run: () => Promise.reject(new Error('Broken.')) });
  expect(await (await agent.send('a', dueIn(1))).after('2d')).toMatchObject({ state: 'failed', paused: undefined });
});

it('warns of a task that is newer than the code, and keeps it for a later deploy', async () => {
  const agent = inMemory(refunds(2, 'charge'));
  const asked = await agent.send('a', dueIn(30));
  await agent.deploy(agentOf(refunds(1, 'charge')));
  const waiting = await asked.answer('yes');
  expect(agent.warnings).toEqual(['A task of "subject" waits for version 2 or higher, which is not deployed.']);
  await agent.deploy(agentOf(refunds(3, 'charge')));
  expect((await waiting.after('1d')).text).toBe('task 2 on code 3');
});

it('runs again a step that a deploy interrupts, while `send` goes on waiting', async () => {
  const began = latch();
  const agent = inMemory((task) => task.step('slow', () => (began.open(), latch().opened)));
  const sending = agent.send('a');
  await began.opened;
  await agent.deploy(agentOf((task) => task.step('slow', () => 'done')));
  expect((await sending).text).toBe('done');
});

it('refuses definitions that cannot be served, and keeps the old ones', async () => {
  const agent = inMemory(() => 'old');
  await expect(agent.deploy()).rejects.toThrow('needs a definition of "subject"');
  await expect(agent.deploy(agentOf({ name: 'other', run: () => 'new' }))).rejects.toThrow('"subject"');
  await expect(agent.deploy({ name: 'subject' })).rejects.toThrow();
  await expect(agent.deploy(agentOf(refunds(2, 'a')), agentOf(refunds(2, 'b')))).rejects.toThrow('subject');
  expect((await agent.send('a')).text).toBe('old');
});
