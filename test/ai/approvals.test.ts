import { expect, test } from 'vitest';
import { toolResults } from './endpoint.js';
import { calling, counting, DONE, onEachProvider } from './support.js';

onEachProvider(({ start }) => {
  async function paying(numbers, rule, fields?) {
    const pay = counting(undefined, fields);
    const { agent, requests } = await start([calling('pay', ...numbers), DONE], {
      tools: { pay },
      approve: { pay: rule },
    });
    return { pay, waiting: await agent.send('Pay.'), told: () => toolResults(requests[1]) };
  }

  test('asks the caller about each call, and tells the model of a refusal', async () => {
    const { pay, waiting, told } = await paying([1, 2, 3, 4], 'caller');
    expect(waiting.state).toBe('input-required');
    expect(waiting.task.status.message.parts).toMatchObject([
      { text: expect.stringContaining('"n": 1') },
      { data: { tool: 'pay', input: { n: 1 } } },
    ]);
    expect(pay.ran).toEqual([]);
    for (const answer of ['Yes!', 'yes, but only half', { approved: true }, { approved: false }])
      await waiting.answer(answer);
    expect(pay.ran).toEqual([1, 3]);
    const refused = 'This call was refused, and did not run.';
    expect(told()).toEqual(['got 1', `${refused} The answer was: yes, but only half`, 'got 3', refused]);
  });

  test('asks whoever holds a scope', async () => {
    const { pay, waiting, told } = await paying([1, 2], { scope: 'refunds' });
    expect(waiting.approvals).toMatchObject(
      [1, 2].map((n) => ({ scope: 'refunds', data: { tool: 'pay', input: { n } } })),
    );
    await waiting.approvals[1].approve();
    await waiting.approvals[0].deny({ comment: 'Too late.' });
    expect(pay.ran).toEqual([2]);
    expect(told()).toEqual([expect.stringContaining('Too late.'), 'got 2']);
  });

  test('asks whom a function names, and runs it once for each call', async () => {
    const decided = [];
    const { pay, waiting } = await paying(
      [0, 1, 2],
      ({ n }) => (decided.push(n), [undefined, 'caller', { scope: 'refunds' }][n]),
    );
    expect(pay.ran).toEqual([0]);
    await (await waiting.answer('yes')).approvals[0].approve();
    expect([pay.ran, decided]).toEqual([
      [0, 1, 2],
      [0, 1, 2],
    ]);
  });

  test.each([
    [true, []],
    [({ n }) => n > 1, [1]],
  ])("asks the caller when a tool's needsApproval is %s", async (needsApproval, ran) => {
    const { pay, waiting } = await paying([1, 2], undefined, { needsApproval });
    expect([waiting.state, pay.ran]).toEqual(['input-required', ran]);
  });

  test.each([true, 'manager', () => true, () => Promise.reject(new Error('Down.'))])(
    'runs nothing when the rule is %s',
    async (rule) => {
      const { pay, waiting } = await paying([1], rule);
      expect([waiting.state, pay.ran]).toEqual(['failed', []]);
    },
  );

  test('refuses a rule for a tool that is not there', async () => {
    const { agent, requests } = await start([DONE], { tools: { pay: counting() }, approve: { pai: 'caller' } });
    expect((await agent.send('Pay.')).error.message).toMatch(/"pai".*The tools are: pay/);
    expect(requests).toEqual([]);
  });
});
