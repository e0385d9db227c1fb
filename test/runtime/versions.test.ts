import { setTimeout as delay } from 'node:timers/promises';
import { defineAgent, TaskRejected } from 'baton-a2a';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { agentOf, latch, serving } from '../support/agents.js';
import { deployed, effects } from './deployment.js';

/** An agent that performs the named steps in order. `zz` sleeps for a day. */
function stepsOf({ step }, names, version?) {
  async function run(task) {
    for (const name of names.split(' ')) await (name === 'zz' ? task.sleep('1d') : step(task, name));
    return 'done';
  }
  return { version, run };
}

describe('a versioned agent whose code does not fit a task', () => {
  test.each([
    ['a renamed step', 'bill zz mail', /records step:charge#1, sleep#1, which .* asked for step:bill#1/],
    ['a step added before a recorded one', 'check charge zz mail', /asked for step:check#1/],
    ['a removed step', 'zz mail', /records step:charge#1, which .* asked for step:mail#1|asked for sleep#1/],
    ['code that ends early', 'charge', /records sleep#1, which the code did not reach. It returned/],
  ])('pauses it, and a rollback heals it: %s', async (_, changed, reason) => {
    const work = effects();
    const world = await deployed(stepsOf(work, 'charge zz mail', 1));
    const id = await world.send();
    await world.deploy(stepsOf(work, changed, 2));
    await world.after('2d');

    const { state, pause, task } = await world.get(id);
    expect(pause).toMatchObject({ cause: 'mismatch', version: 2, reason: expect.stringMatching(reason) });
    expect([state, task.status.message.parts[0].text]).toEqual(['working', expect.stringContaining('on hold')]);
    expect(work.done).toEqual(['charge']);

    await world.deploy(stepsOf(work, 'charge zz mail', 1));
    expect((await world.get(id)).state).toBe('completed');
    expect(work.done).toEqual(['charge', 'mail']);
  });

  test('leaves it paused, and its log as it is, on a restart with the same code', async () => {
    const work = effects();
    const world = await deployed(stepsOf(work, 'charge zz', 1));
    const id = await world.send();
    await world.deploy(stepsOf(work, 'bill zz', 2));
    await world.after('2d');
    const paused = await world.store.get(id);
    await world.deploy(stepsOf(work, 'bill zz', 2));
    expect(paused.pause).not.toBeNull();
    expect(await world.store.get(id)).toEqual(paused);
  });

  test('pauses it if the code throws before it has reached the log, even on purpose', async () => {
    const world = await deployed(stepsOf(effects(), 'charge zz', 1));
    const id = await world.send();
    await world.deploy({ version: 2, run: () => Promise.reject(new TaskRejected('Too large.')) });
    await world.after('2d');
    expect((await world.get(id)).pause.reason).toMatch(/It threw TaskRejected: Too large/);
  });

  test('keeps the answer to a question whose text changed, until a rollback', async () => {
    const asking = (version, text) => ({ version, run: async (task) => (await task.ask(text)).text });
    const world = await deployed(asking(1, 'Refnud?'));
    const id = await world.send();
    await world.deploy(asking(2, 'Refund?'));
    await world.answer(id, 'yes');
    expect((await world.get(id)).pause.reason).toMatch(/ask#1 as "Refnud\?", but the code now asks for "Refund\?"/);
    await world.deploy(asking(1, 'Refnud?'));
    expect(await world.get(id)).toMatchObject({ state: 'completed', text: 'yes' });
  });

  test('pauses it if a call with no key reads differently', async () => {
    const echo = agentOf({ name: 'echo', run: (task) => task.text });
    const calling = (version, text) => ({
      version,
      run: (task) => task.call(echo, text).then(() => task.sleep('1d')),
    });
    const world = await deployed(calling(1, 'one'));
    const id = await world.send();
    await world.deploy(calling(2, 'two'));
    await world.after('2d');
    expect((await world.get(id)).pause.reason).toMatch(/"one" to echo, but the code now asks for "two" to echo/);
  });

  test('still lets a deadline and a cancel end it', async () => {
    const world = await deployed(stepsOf(effects(), 'charge zz', 1));
    const deadline = new Date(world.clock.now() + 3 * 86_400_000).toISOString();
    const [late, canceled] = [await world.send('go', { metadata: { deadline } }), await world.send()];
    await world.deploy(stepsOf(effects(), 'bill zz', 2));
    await world.after('2d');
    expect([(await world.get(late)).pause?.cause, (await world.get(canceled)).pause?.cause]).toEqual([
      'mismatch',
      'mismatch',
    ]);
    await world.node.runtime.cancelAny(canceled);
    await world.after('2d');
    expect(await world.get(late)).toMatchObject({ state: 'failed', data: { code: 'deadline_exceeded' }, pause: null });
    expect(await world.get(canceled)).toMatchObject({ state: 'canceled', pause: null });
  });
});

describe('strict replay goes on', () => {
  test('with a step that is added after the recorded ones, or only for newer tasks', async () => {
    const work = effects();
    const world = await deployed(stepsOf(work, 'charge zz', 1));
    await world.send();
    async function run(task) {
      if (task.version >= 2) await work.step(task, 'check');
      await stepsOf(work, 'charge zz mail').run(task);
    }
    await world.deploy({ version: 2, run });
    await world.after('2d');
    await world.send();
    expect(work.done).toEqual(['charge', 'mail', 'check', 'charge']);
  });

  test.each([
    ['a timer', () => delay(30)],
    ['a promise from outside the task', (outside) => outside],
  ])('when the code awaits %s between recorded operations', async (_, wait) => {
    const outside = {};
    const work = effects();
    const run = (task) =>
      work
        .step(task, 'a')
        .then(() => wait(outside.promise))
        .then(() => stepsOf(work, 'b zz c').run(task));
    const world = await deployed({ version: 1, run });
    const id = await world.send();
    outside.promise = delay(30);
    await world.after('2d');
    expect([(await world.get(id)).state, work.done]).toEqual(['completed', ['a', 'b', 'c']]);
  });

  test('when one branch waits and another does its own I/O before its recorded step', async () => {
    const work = effects();
    const run = (task) =>
      Promise.all([task.sleep('1d'), delay(30).then(() => work.step(task, 'a'))]).then(() => 'done');
    const world = await deployed({ version: 1, run });
    const id = await world.send();
    await world.after('2d');
    expect([(await world.get(id)).state, work.done]).toEqual(['completed', ['a']]);
    expect(await world.store.read(id, { types: ['paused'] })).toEqual([]);
  });

  test('but holds an interrupted step until the other branches have replayed', async () => {
    const [work, started] = [effects(), latch()];
    const version = (number, second, slow) => ({
      version: number,
      run: (task) => Promise.all([task.step('slow', slow), work.step(task, second).then(started.open)]),
    });
    const world = await deployed(version(1, 'quick', () => latch().opened));
    const id = await world.submit();
    await started.opened;
    await world.deploy(version(2, 'renamed', () => work.done.push('slow')));
    expect([(await world.get(id)).pause?.cause, work.done]).toEqual(['mismatch', ['quick']]);
  });
});

describe('versions side by side', () => {
  const returning = (version) => ({
    version,
    run: (task) => task.sleep('1d').then(() => `task ${task.version} on code ${version}`),
  });

  test('a task runs on the lowest version that is not below its own', async () => {
    const world = await deployed(returning(undefined));
    const ids = [await world.send()];
    for (const version of [1, 2, 3]) {
      await world.deploy(returning(version));
      ids.push(await world.send());
    }
    await world.deploy(returning(4), returning(1), returning(3));
    await world.after('2d');
    const texts = await Promise.all(ids.map(async (id) => (await world.get(id)).text));
    expect(texts).toEqual(['task 0 on code 1', 'task 1 on code 1', 'task 2 on code 3', 'task 3 on code 3']);
  });

  test('older code leaves a newer task for code that may run it', async () => {
    const world = await deployed(returning(2));
    const id = await world.send();
    await world.deploy(returning(1));
    await world.after('2d');
    expect((await world.get(id)).state).toBe('working');
    await world.deploy(returning(3));
    expect((await world.get(id)).text).toBe('task 2 on code 3');
  });

  test('a server gives requests and its card to the highest, in whatever order they are listed', async () => {
    const versions = [1, 3, 2].map((version) => ({
      version,
      description: `v${version}`,
      run: (task) => `${task.version} ${version}`,
    }));
    const server = await serving(versions);
    expect((await server.send('go')).task.artifacts[0].parts[0].text).toBe('3 3');
    expect(server.agents).toHaveLength(1);
    expect(await (await fetch(server.agents[0].cardUrl)).json()).toMatchObject({ description: 'v3' });
  });

  test('one version cannot be served twice', async () => {
    await expect(serving([returning(2), returning(2)])).rejects.toThrow(/name "subject" and the version 2/);
  });

  test.each([{ version: 0 }, { version: 1.5 }, { version: '1.2.0' }, { onError: 'stop' }])(
    '%o is refused',
    (fields) => {
      const agent = { name: 'a', description: 'a', run: () => 1, ...fields };
      expect(() => defineAgent(agent)).toThrow(new RegExp(`${Object.keys(fields)[0]} must be`));
    },
  );
});

describe('an agent with no version', () => {
  test.each(['bill', 'bill zz zz'])('runs changed code as it is, and the server warns: %s', async (changed) => {
    const work = effects();
    const world = await deployed(stepsOf(work, 'charge zz'));
    await world.send();
    await world.deploy(stepsOf(work, changed));
    await world.after('36h');
    expect(work.done).toEqual(['charge', 'bill']);
    expect(world.logger.lines).toEqual([expect.objectContaining({ level: 'warn', operations: ['step:charge#1'] })]);
  });

  test('is not warned of when its code is unchanged', async () => {
    const world = await deployed(stepsOf(effects(), 'charge zz mail zz'));
    const id = await world.send();
    await world.after('3d');
    expect([(await world.get(id)).state, world.logger.lines]).toEqual(['completed', []]);
  });
});

describe.each([undefined, 1])('with the version %s', (version) => {
  const next = version && version + 1;

  describe('a sleep', () => {
    const sleeping = (work, number, sleeps) => ({
      version: number,
      async run(task) {
        for (const [duration, key] of sleeps) await task.sleep(duration, { key });
        await work.step(task, 'refund');
      },
    });

    test.each([
      ['has begun', '500ms'],
      ['has finished', '1h'],
    ])('is not cut short when a short one before it, which %s, is removed', async (_, elapsed) => {
      const work = effects();
      const world = await deployed(sleeping(work, version, [['1s'], ['30d']]));
      const id = await world.send();
      await world.after(elapsed);
      await world.deploy(sleeping(work, next, [['30d']]));
      await world.pause(id);
      await world.resume(id);
      await world.after('29d');
      expect(work.done).toEqual([]);
      await world.after('2d');
      // Strict replay has a recorded sleep left over.
      if (version && elapsed === '1h') await world.deploy(sleeping(work, version, [['1s'], ['30d']]));
      expect(work.done).toEqual(['refund']);
    });

    test('with a key is not matched with another', async () => {
      const work = effects();
      const world = await deployed(sleeping(work, version, [['30d', 'cooling-off']]));
      await world.send();
      await world.deploy(sleeping(work, next, [['1h', 'cooling-off'], ['2d']]));
      await world.after('31d');
      expect(work.done).toEqual([]);
      await world.after('1d');
      expect(work.done).toEqual(['refund']);
    });

    test('until a fixed time ends then, however often it is replayed', async () => {
      const work = effects();
      const world = await deployed({
        version,
        async run(task) {
          await task.sleep(target - world.clock.now());
          await stepsOf(work, 'first zz second').run(task);
        },
      });
      const target = world.clock.now() + 3_600_000;
      await world.send();
      await world.after('1h');
      expect(work.done).toEqual(['first']);
      await world.after('1d');
      expect(work.done).toEqual(['first', 'second']);
    });
  });

  describe('an accepted task', () => {
    const skill = (id, input) => ({
      id,
      description: id,
      input,
      run: (task) => task.sleep('1d').then(() => ({ skill: task.skill, input: task.input })),
    });
    const order = { parts: [{ data: { amount: '20' } }] };

    test.each([
      ['as it was sent', z.object({ amount: z.string() }), { amount: '20' }],
      [
        'as the schema changed it',
        z.object({ amount: z.coerce.number(), rush: z.boolean().default(false) }),
        { amount: 20, rush: false },
      ],
      [
        'from an asynchronous schema',
        z.object({ amount: z.string().transform(async (text) => +text) }),
        { amount: 20 },
      ],
      ['with no schema', undefined, { amount: '20' }],
    ])('keeps its skill, and its input %s', async (_, schema, input) => {
      const world = await deployed({ version, skills: [skill('refund', schema)] });
      const id = await world.send('', order);
      const tighter = z.object({ amount: z.number(), reason: z.string() });
      await world.deploy({ version: next, skills: [skill('track'), skill('refund', tighter)] });
      await world.after('2d');
      expect((await world.get(id)).data).toEqual({ skill: 'refund', input });
    });

    test('gets an input that JSON cannot hold from the schema again', async () => {
      const input = z.object({ amount: z.string().transform((text) => new Set([text])) });
      const run = (task) => task.sleep('1d').then(() => ({ has: task.input.amount.has('20') }));
      const world = await deployed({ version, skills: [{ ...skill('refund', input), run }] });
      const id = await world.send('', order);
      await world.after('2d');
      expect((await world.get(id)).data).toEqual({ has: true });
    });

    test('that was never valid is still rejected', async () => {
      const world = await deployed({ version, onError: 'pause', skills: [skill('refund', z.number())] });
      const ids = [await world.send('', order), await world.send('go', { metadata: { skill: 'typo' } })];
      const codes = await Promise.all(ids.map(async (id) => (await world.get(id)).data.code));
      expect(codes).toEqual(['invalid_input', 'unknown_skill']);
    });

    test('whose skill is removed is paused if the agent has a version', async () => {
      const world = await deployed({ version, skills: [skill('refund')] });
      const id = await world.send('go', { metadata: { skill: 'refund' } });
      await world.deploy({ version: next, skills: [skill('track')] });
      await world.after('2d');
      expect(await world.get(id)).toMatchObject(
        version ? { pause: { reason: expect.stringContaining('no skill "refund"') } } : { state: 'rejected' },
      );
    });
  });
});
