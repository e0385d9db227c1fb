import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { agentOf, inMemory, serving } from '../../support/agents.js';
import { scriptedAgent } from '../../support/scripted-agent.js';

const calling = (callee, options) => (task) =>
  task.call(callee, task.text, { retry: { delay: 1 }, ...options }).then(
    ({ text }) => text,
    ({ kind, reason }) => `${kind} ${reason}`,
  );
const textsSentTo = (peer) => peer.sends().map(({ params }) => params.message.parts[0].text);
const textOf = (task) => task.artifacts?.at(-1).parts[0].text;

describe.each([false, true])('a forgotten task (replay after every operation: %s)', (replay) => {
  test('fails the call by default', async () => {
    const peer = await scriptedAgent((task) => task.forget());
    expect((await inMemory(calling(peer.url, {}), { replay }).send('go')).text).toBe('semantic TASK_NOT_FOUND');
    expect(peer.sends()).toHaveLength(1);
  });

  test('is sent again three times, under new ids, with the same context and deadline', async () => {
    const peer = await scriptedAgent((task) => task.forget());
    const run = calling(peer.url, { onLost: 'resend', contextId: 'chat', timeout: '1h' });
    expect((await inMemory(run, { replay }).send('go')).text).toBe('semantic TASK_NOT_FOUND');
    const messages = peer.sends().map(({ params }) => params.message);
    expect(new Set(messages.map(({ messageId }) => messageId)).size).toBe(4);
    const { deadline } = messages[0].metadata;
    expect(messages).toMatchObject(Array(4).fill({ contextId: 'chat', metadata: { deadline } }));
  });

  test('asks its question again, and never gets the earlier answer', async () => {
    const peer = await scriptedAgent((task, { taskId, parts }) => {
      if (!taskId) task.status('INPUT_REQUIRED', `Pay? (${task.number})`);
      else if (task.number === 1) task.forget();
      else task.complete(parts[0].text);
    });
    const first = await inMemory(calling(peer.url, { onLost: 'resend' }), { replay }).send('go');
    const second = await first.answer('yes');
    expect(second).toMatchObject({ state: 'input-required', text: 'Pay? (2)' });
    expect((await second.answer('no')).text).toBe('no');
    expect(textsSentTo(peer)).toEqual(['go', 'yes', 'go', 'no']);
  });

  test('gets no answer if it was forgotten while it asked', async () => {
    const peer = await scriptedAgent((task) => task.status('INPUT_REQUIRED', `Pay? (${task.number})`));
    const first = await inMemory(calling(peer.url, { onLost: 'resend' }), { replay }).send('go');
    peer.tasks[0].forget();
    expect((await first.answer('yes')).text).toBe('Pay? (2)');
    expect(textsSentTo(peer)).toEqual(['go', 'go']);
  });
});

describe('idleTimeout', () => {
  test.each([true, false])('fails a silent task, and cancels it (streaming: %s)', async (streaming) => {
    const peer = await scriptedAgent();
    const caller = await serving(calling(peer.url, { idleTimeout: 200, streaming }));
    expect(textOf((await caller.send('go')).task)).toBe('timeout IDLE_TIMEOUT');
    await expect.poll(() => peer.tasks.map(({ state }) => state)).toEqual(['CANCELED']);
  });

  test.each([true, false])('counts chunks as signs of life (streaming: %s)', async (streaming) => {
    const peer = await scriptedAgent(async (task) => {
      for (let count = 0; count < 30; count++) await delay(40).then(() => task.chunk('essay', 'a'));
      task.complete();
    });
    const caller = await serving(calling(peer.url, { idleTimeout: 500, streaming }));
    expect(textOf((await caller.send('go')).task)).toBe('a'.repeat(30));
  });

  test('does not count the wait for an answer', async () => {
    const peer = await scriptedAgent((task, { taskId }) =>
      taskId ? task.complete('paid') : task.status('INPUT_REQUIRED', 'Pay?'),
    );
    const asked = await inMemory(calling(peer.url, { idleTimeout: '1m' })).send('go');
    expect((await (await asked.after('1h')).answer('yes')).text).toBe('paid');
  });

  test('counts the silence before a restart, and holds for a local agent', async () => {
    const sleeper = agentOf({ name: 'sleeper', run: (task) => task.sleep('1d') });
    const run = calling(sleeper, { idleTimeout: '10m' });
    const parent = inMemory(run);
    const started = await parent.start('go');
    expect((await started.after('9m')).state).toBe('working');
    await parent.deploy(agentOf(run));
    expect((await started.after('61s')).text).toBe('timeout IDLE_TIMEOUT');
  });

  test('spares a task that sent chunks while the caller was down', async () => {
    const peer = await scriptedAgent((task) => task.chunk('essay', 'a'));
    const run = calling(peer.url, { idleTimeout: '1m', relay: true });
    const first = await serving(run);
    const id = await first.start('go');
    await expect.poll(async () => textOf(await first.get(id))).toBe('a');
    await first.close();
    const realNow = Date.now;
    const later = vi.spyOn(Date, 'now').mockImplementation(() => realNow() + 120_000);
    onTestFinished(() => later.mockRestore());
    peer.tasks[0].chunk('essay', 'b');

    const second = await serving(run, { db: first.db });
    await expect.poll(async () => textOf(await second.get(id))).toBe('ab');
    peer.tasks[0].complete();
    await expect.poll(() => second.stateOf(id)).toBe('TASK_STATE_COMPLETED');
    expect(textOf(await second.get(id))).toBe('ab');
  });
});
