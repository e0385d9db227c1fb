/** The steps `receive`, `approval` and `sleep`, and callback URLs. */
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { deployed } from '../runtime/deployment.js';
import { inMemory } from '../support/agents.js';
import { agentFile, load } from './harness.js';

const now = new Date('2030-01-01T00:00:00Z');
const hoursPassed = (agent) => (agent.now() - now) / 3_600_000;
const pay = { capability: 'pay', input: '{% $callbackUrl("paid") %}' };
const paid = { id: 'paid', receive: 'paid', timeout: '3d' };
const ok = { id: 'ok', approval: 'Pay?', timeout: '1d' };

/** The worker `bank` adds each input to `sent`. */
function flow(fields) {
  const workers = [{ name: 'bank', capabilities: ['pay'], agent: './bank.js' }];
  const bank = agentFile('bank', "(task) => task.step('pay', () => void globalThis.sent.push(task.text))");
  return load(stringify({ name: 'flow', workers, ...fields }), { 'bank.js': bank });
}

async function started(fields, content = 'go', replay = false) {
  const sent = (globalThis.sent = []);
  const agent = inMemory(await flow(fields), { replay, now });
  return { agent, sent, result: await agent.send(content) };
}

describe.for([false, true])('with replay: %s', (replay) => {
  const running = (fields, content?) => started({ version: 1, ...fields }, content, replay);

  test('an approval, a callback and a sleep', async () => {
    const steps = [
      { ...ok, approval: { amount: '{% input.data.amount %}' }, scope: 'refunds' },
      { if: '{% steps.ok.data.approved %}', steps: [pay] },
      { parallel: [paid] },
      { sleep: '{% steps.paid.data.hours %}h' },
    ];
    const output = '{% [steps.ok.data.by, steps.paid.headers.signature] %}';
    const { agent, sent, result } = await running({ steps, output }, { amount: 20 });
    expect(result.approvals).toMatchObject([{ data: { amount: 20 }, scope: 'refunds' }]);
    const waiting = await result.approvals[0].approve({ by: 'ann' });
    expect(waiting.receiving).toEqual(['paid']);
    const done = await waiting.signal(sent[0], { hours: 5 }, { headers: { signature: 'abc' } });
    expect([done.data, sent.length, hoursPassed(agent), agent.warnings]).toEqual([['ann', 'abc'], 1, 5, []]);
  });

  test('each item has its own URL, and shares that of a signal received outside', async () => {
    const input = '{% $callbackUrl("paid") %} {% $callbackUrl("closed") %}';
    const each = {
      id: 'all',
      forEach: [1, 2, 3],
      concurrency: 3,
      steps: [{ ...pay, input: `{% index %} ${input}` }, paid],
    };
    const { sent, result } = await running({ steps: [each, { receive: 'closed' }], output: '{% steps.all.data %}' });
    expect(result.receiving.toSorted()).toEqual(['all/0/paid', 'all/1/paid', 'all/2/paid']);
    const urls = sent.toSorted().map((line) => line.split(' ').slice(1));
    for (const index of [2, 0, 1]) await result.signal(urls[index][0], `for ${index}`);
    expect(new Set(urls.map(([, closed]) => closed)).size).toBe(1);
    expect((await result.signal(urls[1][1])).data).toEqual(['for 0', 'for 1', 'for 2']);
  });

  test('a late callback from one round does not reach the next', async () => {
    const rounds = { loop: { max: 3, until: '{% steps.paid.text = "yes" %}' }, steps: [pay, paid] };
    const { sent, result } = await running({ steps: [{ forEach: [1], steps: [rounds] }] });
    await result.signal(sent[0], 'no');
    expect((await result.signal(sent[0], 'yes')).receiving).toEqual(['forEach 1/0/loop 1/2/paid']);
    expect([(await result.signal(sent[1], 'yes')).data, sent.length]).toEqual([['yes'], 2]);
  });

  test('a URL that is given before a loop reaches each round', async () => {
    const rounds = { loop: { max: 2 }, steps: [paid] };
    const { sent, result } = await running({ steps: [pay, rounds, { sleep: '1h' }] });
    await result.signal(sent[0], 'first');
    expect((await result.signal(sent[0], 'second')).text).toBe('second');
  });
});

test('lists with the same name in two branches have different URLs', async () => {
  const branch = () => ({ steps: [{ forEach: [1], steps: [pay, { receive: 'paid' }] }] });
  const { sent } = await started({ steps: [{ parallel: [branch(), branch()] }] });
  expect(new Set(sent).size).toBe(2);
});

test("a denial is the step's result", async () => {
  const { result } = await started({ steps: [{ forEach: [1], steps: [ok] }] });
  const { data } = await result.approvals[0].deny({ by: 'ann', comment: 'No.' });
  expect(data).toEqual([{ approved: false, by: 'ann', comment: 'No.' }]);
});

test.for([paid, ok])('a timeout of $id fails the task, even with onError: pause', async (step) => {
  const { result } = await started({ onError: 'pause', steps: [step] });
  expect(await result.after('3d')).toMatchObject({ state: 'failed', data: { code: 'timeout', step: step.id } });
});

test('a retry after a timeout pays nothing again, and hears the same URL', async () => {
  const sent = (globalThis.sent = []);
  const site = await deployed(await flow({ version: 1, steps: [pay, paid] }));
  const id = await site.send();
  await site.after('3d');
  const retry = await site.retry(id);
  await site.signal(retry, site.node.services.callbacks.read(sent[0].split('/').at(-1)).name, 'late');
  expect([(await site.get(retry)).text, sent.length]).toEqual(['late', 1]);
});

test.for([{ sleep: '{% FROM.data.days %}' }, { approval: '{% FROM.data.no %}' }])(
  "a bad value in %j fails the task if it is the caller's, and pauses it if it is a signal's",
  async (step) => {
    const from = (source) => ({
      onError: 'pause',
      steps: [paid, JSON.parse(JSON.stringify(step).replace('FROM', source))],
    });
    const ours = await (await started(from('input'), { days: 3 })).result.signal('paid');
    expect(ours).toMatchObject({ state: 'failed', data: { code: 'expression_failed' } });
    const theirs = await (await started(from('steps.paid'))).result.signal('paid', { days: 3 });
    expect(theirs.paused).toMatchObject({ cause: 'error' });
  },
);

test.for([
  ['a signal is renamed', [paid], [{ ...paid, receive: 'settled' }], 'mismatch'],
  ['a receive of the same name is put first', [paid], [{ ...paid, id: 'early' }, paid], 'mismatch'],
  ['a sleep is removed', [{ sleep: '1h' }, paid], [paid], 'mismatch'],
  ['an approval with no id is reworded', [{ approval: 'Pay?' }], [{ approval: 'Pay now?' }], 'mismatch'],
  ['an approval with an id is reworded', [ok], [{ ...ok, approval: 'Pay now?' }], 'completed'],
  ['a timeout is changed', [paid], [{ ...paid, timeout: '1s' }], 'completed'],
])('if %s while a task waits', async ([, before, after, expected]) => {
  const { agent, result } = await started({ version: 1, steps: before });
  await agent.deploy(await flow({ version: 2, steps: after }));
  const woken = await (result.approvals[0]?.approve() ?? result.signal('paid'));
  expect(woken.paused?.cause ?? woken.state).toBe(expected);
  await agent.deploy(await flow({ version: 1, steps: before }));
  expect((await result.after(0)).state).toBe('completed');
});

test('with perContext: queue, a second message waits for the first', async () => {
  const { agent, sent, result } = await started({ perContext: 'queue', steps: [pay, paid] });
  expect([(await agent.send('again', { contextId: result.contextId })).state, sent.length]).toEqual(['submitted', 1]);
  await result.signal('paid');
  expect(sent).toHaveLength(2);
});
