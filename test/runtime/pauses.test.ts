import { TaskFailed } from 'baton-a2a';
import { describe, expect, test } from 'vitest';
import { agentOf, latch } from '../support/agents.js';
import { deployed, effects } from './deployment.js';

const pausing = (run, version = 1) => ({ version, onError: 'pause', run });

describe("with onError: 'pause'", () => {
  test('a failed step pauses the task, and a resume gives it fresh attempts under the same key', async () => {
    const work = effects('ship');
    const world = await deployed(
      pausing(async (task) => {
        await work.step(task, 'charge');
        return work.step(task, 'ship', { retry: { attempts: 2, delay: 0 } });
      }),
    );
    const id = await world.send();
    const { state, pause, task } = await world.get(id);
    expect([state, pause]).toMatchObject([
      'working',
      { cause: 'error', code: 'internal', reason: 'Error: ship is down' },
    ]);
    expect(JSON.stringify(task)).not.toContain('is down');

    await world.resume(id);
    expect([(await world.get(id)).pause?.cause, work.keys.ship.length]).toEqual(['error', 4]);
    work.broken.clear();
    await world.resume(id);
    expect(await world.get(id)).toMatchObject({ state: 'completed', text: 'ship' });
    expect([work.done, new Set(work.keys.ship).size]).toEqual([['charge', 'ship'], 1]);
  });

  test('only a higher version resumes the task by itself', async () => {
    const work = effects();
    const code = (version, finish) => pausing((task) => work.step(task, 'charge').then(finish), version);
    const buggy = code(1, (result) => result.missing.field);
    const world = await deployed(buggy);
    const id = await world.send();
    const paused = await world.store.get(id);
    await world.deploy(code(1, () => 'fixed'));
    await world.deploy(
      code(2, () => 'fixed'),
      buggy,
    );
    expect(await world.store.get(id)).toEqual(paused);
    await world.deploy(code(2, () => 'fixed'));
    expect([(await world.get(id)).text, work.done]).toEqual(['fixed', ['charge']]);
  });

  test('a deliberate failure still fails the task', async () => {
    const world = await deployed(pausing((task) => task.step('no', () => Promise.reject(new TaskFailed('No.')))));
    expect((await world.get(await world.send())).state).toBe('failed');
  });

  test('a crash loop pauses the task, and a resume runs it', async () => {
    const work = effects();
    const world = await deployed(pausing((task) => task.sleep('1d').then(() => work.step(task, 'after'))));
    const id = await world.send();
    await world.node.stop(0);
    await world.after('2d');
    const [{ epoch, seq }] = await world.store.claim({
      node: 'dead',
      agents: ['subject'],
      versions: new Map([['subject', 1]]),
      limit: 1,
    });
    await world.store.write(id, { kind: 'crash-count', epoch, crashCount: 50 });
    await world.store.write(id, { kind: 'release', epoch, after: seq, dueAt: 0, why: 'lost' });
    await world.deploy(pausing((task) => task.sleep('1d').then(() => work.step(task, 'after'))));
    expect([(await world.get(id)).pause?.code, work.done]).toEqual(['crash_loop', []]);
    await world.resume(id);
    expect(work.done).toEqual(['after']);
  });

  test('steps that are running finish, and nothing else starts', async () => {
    const [work, slow] = [effects('bad'), latch()];
    const branch = (task) =>
      task.step('slow', () => slow.opened.then(() => work.done.push('slow'))).then(() => work.step(task, 'next'));
    const world = await deployed(pausing((task) => Promise.all([branch(task), work.step(task, 'bad')])));
    const id = await world.submit();
    await expect.poll(async () => (await world.get(id)).pause?.cause).toBe('error');
    slow.open();
    await world.idle();
    expect([work.done, (await world.store.get(id)).node]).toEqual([['slow'], null]);
    work.broken.clear();
    await world.resume(id);
    expect(work.done.toSorted()).toEqual(['bad', 'next', 'slow']);
  });

  test.each(['Mail is down.', 'card is down'])(
    'a resume leaves a branch that fell back, after "%s"',
    async (reason) => {
      const work = effects('card', 'mail');
      const mail = (task) =>
        task.step('mail', () => (work.broken.has('mail') ? Promise.reject(new Error(reason)) : work.done.push('mail')));
      const pay = (task) => task.sleep(10).then(() => work.step(task, 'card').catch(() => work.step(task, 'transfer')));
      const world = await deployed(
        pausing(async (task) => {
          const branches = [mail(task.scope('mail')), pay(task.scope('pay'))];
          await Promise.allSettled(branches);
          await Promise.all(branches);
        }),
      );
      const id = await world.send();
      await world.after(10);
      work.broken.clear();
      await world.resume(id);
      expect([(await world.get(id)).state, work.done]).toEqual(['completed', ['transfer', 'mail']]);
    },
  );

  test('after a resume, the artifact of a success replaces that of the failure', async () => {
    const work = effects('pay');
    const world = await deployed(
      pausing(async (task) => {
        await work
          .step(task, 'pay')
          .catch((error) => task.artifact('receipt', 'No.').then(() => Promise.reject(error)));
        await task.artifact('receipt', 'Paid.');
      }),
    );
    const id = await world.send();
    work.broken.clear();
    await world.resume(id);
    expect((await world.get(id)).task.artifacts).toMatchObject([{ parts: [{ text: 'Paid.' }] }]);
  });

  test('a resume does not put a draft back over the stream that replaced it', async () => {
    const work = effects('mail');
    const world = await deployed(
      pausing(async (task) => {
        const mailed = work.step(task, 'mail');
        await Promise.allSettled([mailed]);
        await task.artifact('essay', 'Draft.');
        await task.stream('essay', async function* () {
          yield 'Final.';
        });
        await mailed;
      }),
    );
    const id = await world.send();
    work.broken.clear();
    await world.resume(id);
    expect(await world.get(id)).toMatchObject({
      state: 'completed',
      task: { artifacts: [{ parts: [{ text: 'Final.' }] }] },
    });
  });

  test('a retry does again a step that failed while the task was paused', async () => {
    const [started, slow] = [latch(), latch()];
    let attempts = 0;
    const pay = async () => {
      started.open();
      await slow.opened;
      if (++attempts === 1) throw new Error('Down.');
      return 'Paid.';
    };
    const world = await deployed(pausing((task) => task.step('pay', pay)));
    const id = await world.submit();
    await started.opened;
    await world.pause(id);
    slow.open();
    await world.idle();
    await world.cancel(id);
    expect((await world.get(await world.retry(id))).text).toBe('Paid.');
  });

  describe('a resume does again', () => {
    /** `optional` fails too, and the code deals with that. */
    test.each([
      [
        'a failure that is rethrown after other steps',
        (bad, step) => bad().catch((error) => step('alert').then(() => Promise.reject(error))),
        ['alert'],
      ],
      [
        'a failure that is the cause of an error',
        (bad) => bad().catch((cause) => Promise.reject(new Error('No.', { cause }))),
        [],
      ],
      ['a failure that the code replaced', (bad) => bad().catch(() => Promise.reject(new Error('No.'))), []],
      ['each of several failures', (bad) => Promise.all([bad(), bad(), bad()]), ['bad', 'bad']],
    ])('%s, and no failure that was handled', async (_, fail, others) => {
      const work = effects('optional', 'bad');
      const world = await deployed(
        pausing(async (task) => {
          await work.step(task, 'optional').catch(() => work.step(task, 'fallback'));
          await task.sleep(10);
          await fail(
            () => work.step(task, 'bad'),
            (name) => work.step(task, name),
          );
        }),
      );
      const id = await world.send();
      await world.after('1s');
      work.broken.clear();
      await world.resume(id);
      expect([(await world.get(id)).state, work.done]).toEqual(['completed', ['fallback', ...others, 'bad']]);
    });

    test('a call, as a new task of the callee', async () => {
      const work = effects('translate');
      const callee = agentOf({ name: 'callee', run: (task) => work.step(task, 'translate') });
      const world = await deployed(pausing(async (task) => (await task.call(callee, 'go')).text));
      const id = await world.send();
      expect((await world.get(id)).pause.reason).toMatch(/CallFailed/);
      work.broken.clear();
      await world.resume(id);
      expect(await world.get(id)).toMatchObject({ state: 'completed', text: 'translate' });
    });

    test('a question that timed out', async () => {
      const world = await deployed(pausing(async (task) => (await task.ask('Well?', { timeout: '1h' })).text));
      const id = await world.send();
      await world.after('2h');
      expect(await world.get(id)).toMatchObject({ state: 'working', pause: { code: 'timeout' } });
      await world.resume(id);
      await world.answer(id, 'yes');
      expect((await world.get(id)).text).toBe('yes');
    });
  });
});

describe("an operator's pause", () => {
  test('lets the running step finish, and holds the next', async () => {
    const [work, started, slow] = [effects(), latch(), latch()];
    const world = await deployed(async (task) => {
      await task.step('slow', () => (started.open(), slow.opened.then(() => work.done.push('slow'))));
      await work.step(task, 'next');
    });
    const id = await world.submit();
    await started.opened;
    await world.pause(id);
    slow.open();
    await world.idle();
    expect(work.done).toEqual(['slow']);
    await world.resume(id);
    expect([(await world.get(id)).state, work.done]).toEqual(['completed', ['slow', 'next']]);
  });

  test.each(['1s', '1d'])('outlasts a sleep of %s, and a restart with a higher version', async (duration) => {
    const run = (task) => task.sleep(duration).then(() => 'woke');
    const world = await deployed(pausing(run));
    const id = await world.send();
    await world.pause(id);
    await world.after('2d');
    await world.deploy(pausing(run, 2));
    expect((await world.get(id)).pause?.cause).toBe('operator');
    await world.resume(id);
    expect((await world.get(id)).text).toBe('woke');
  });

  test('leaves a question open, and keeps its answer', async () => {
    const world = await deployed(async (task) => (await task.ask('Well?')).text);
    const id = await world.send();
    await world.pause(id);
    expect((await world.get(id)).state).toBe('input-required');
    await world.answer(id, 'yes');
    expect(await world.get(id)).toMatchObject({ state: 'working', pause: { cause: 'operator' } });
    await world.resume(id);
    expect((await world.get(id)).text).toBe('yes');
  });
});
