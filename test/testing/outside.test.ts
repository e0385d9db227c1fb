/** A test plays the world outside a task: it sends signals and follow-ups, and decides on approvals. */
import { describe, expect, test } from 'vitest';
import { agentOf, inMemory } from '../support/agents.js';

const now = new Date('2030-01-01T00:00:00Z');
const hoursPassed = (agent) => (agent.now() - now) / 3_600_000;

describe.for([false, true])('with replay: %s', (replay) => {
  const testing = (definition) => inMemory(definition, { replay, now });

  test.for([undefined, '3d'])('send skips sleeps, and stops at a signal whose timeout is %s', async (timeout) => {
    const agent = testing(async (task) => {
      await task.sleep('1h');
      const signal = await task.receive('paid', { timeout });
      await task.sleep('2h');
      return signal;
    });
    const waiting = await agent.send('go');
    expect([waiting.state, waiting.receiving, hoursPassed(agent)]).toEqual(['working', ['paid'], 1]);
    const done = await waiting.signal('paid', { amount: 20 }, { headers: { 'X-Signature': 'abc' } });
    expect(done.data).toEqual({
      text: '{"amount":20}',
      data: { amount: 20 },
      files: [],
      headers: { 'x-signature': 'abc' },
    });
    expect([done.receiving, hoursPassed(agent), agent.warnings]).toEqual([[], 3, []]);
    await expect(done.signal('paid')).rejects.toThrow('The task has ended, so the signal "paid" was refused.');
  });

  test('after start the clock stands still, so signals can come early', async () => {
    const agent = testing(async (task) => {
      await task.sleep('1h');
      return (await task.receive('n')).text + (await task.receive('n')).text;
    });
    const asleep = await agent.start('go');
    await asleep.signal('n', 'a');
    expect([(await asleep.signal('n', 'b')).state, hoursPassed(agent)]).toEqual(['working', 0]);
    expect((await asleep.after('1h')).text).toBe('ab');
  });

  test('a timeout comes only when the test moves the clock, and the next wait is seen', async () => {
    const agent = testing(async (task) => {
      await task.receive('paid', { timeout: '1d' }).catch(() => undefined);
      return task.approval('Write it off?', { timeout: '1d' }).catch(({ name }) => name);
    });
    const late = await (await agent.send('go')).after('1d');
    expect(late).toMatchObject({ receiving: [], approvals: [{ text: 'Write it off?', scope: 'baton:admin' }] });
    expect((await late.after('1d')).text).toBe('TimedOut');
    await expect(late.approvals[0].approve()).rejects.toThrow('no longer open');
  });

  test('each approval is decided by itself, once', async () => {
    const agent = testing((task) =>
      Promise.all([task.approval({ amount: 5 }, { scope: 'refunds', timeout: '1d' }), task.approval('Legal?')]),
    );
    const { approvals } = await agent.send('go');
    expect(approvals).toMatchObject([{ data: { amount: 5 }, scope: 'refunds' }, { text: 'Legal?' }]);
    expect((await approvals[1].deny({ by: 'ann', comment: 'No.' })).approvals).toHaveLength(1);
    await expect(approvals[1].approve()).rejects.toThrow('no longer open');
    expect((await approvals[0].approve()).data).toEqual([
      { approved: true, by: 'approver' },
      { approved: false, by: 'ann', comment: 'No.' },
    ]);
  });

  test.for([{}, { correlationId: 'order-17' }])('a callee is reached by its URL, with %j', async (metadata) => {
    const urls = [];
    const payer = agentOf({
      name: 'payer',
      async run(task) {
        await task.approval('Pay?');
        await task.step('pay', () => urls.push(task.callbackUrl('paid')));
        return (await task.receive('paid')).text;
      },
    });
    const agent = testing(async (task) => (await task.call(payer, 'go', { timeout: '1h' })).text);
    const waiting = await (await agent.send('go', { metadata })).approvals[0].approve();
    await agent.deploy(
      agentOf(async (task) => (await task.call(payer, 'go', { timeout: '1h' })).text),
      payer,
    );
    await expect(waiting.signal(`${urls[0]}x`)).rejects.toThrow('is not a URL that task.callbackUrl() gave');
    const done = await waiting.signal(`${urls[0]}?order=17`, 'sent');
    expect([done.text, urls.length, hoursPassed(agent)]).toEqual(['sent', 1, 0]);
  });

  test('a follow-up answers no question', async () => {
    const agent = testing({
      followUps: true,
      run: async (task) => [(await task.ask('Where to?')).text, ...(await task.followUps()).map(({ text }) => text)],
    });
    const asked = await (await agent.send('go')).followUp('By train.');
    expect(asked.state).toBe('input-required');
    expect((await asked.answer('Lyon')).data).toEqual(['Lyon', 'By train.']);
  });

  test('send returns while a task waits for its turn', async () => {
    const agent = testing({
      perContext: 'queue',
      run: async (task) => (task.text === 'now' ? 'done' : (await task.receive('go', { timeout: '1d' })).text),
    });
    const first = await agent.send('wait');
    const { contextId } = first;
    const [second, third] = [await agent.send('wait', { contextId }), await agent.send('now', { contextId })];
    expect([second.state, third.state, hoursPassed(agent)]).toEqual(['submitted', 'submitted', 0]);
    await first.signal('go');
    expect([(await second.after(0)).receiving, (await third.after(0)).state]).toEqual([['go'], 'submitted']);
    await second.cancel();
    expect((await third.after(0)).text).toBe('done');
  });
});
