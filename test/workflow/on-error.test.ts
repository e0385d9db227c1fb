import { expect, test } from 'vitest';
import { deployments, worker } from './deploys.js';

const call = (id, input = id) => ({ id, capability: 'work', input });
const first = call('first');
const payload = { capabilities: { work: { payload: { enum: ['first'] } } } };
const pausing = (fields) => ({ version: 1, onError: 'pause', ...fields });

async function started(file, content?, down = []) {
  const site = await deployments();
  for (const effect of down) site.down.add(effect);
  await site.deploy(file);
  const id = await site.start(content);
  return { ...site, id, outcome: await site.settled(id) };
}

test.for([
  ['an expression throws', [call('b', '{% $number("x") %}')], 'paused: expression_failed'],
  ['a recorded expression throws', [call('b', '{% $number($now()) %}')], 'paused: expression_failed'],
  ["a worker's result lacks a field", [first, call('b', '{% steps.first.data.no %}')], 'paused: expression_failed'],
  [
    "a worker's result breaks a payload",
    [first, call('b', '{% steps.first.text %}!')],
    'paused: invalid_payload',
    payload,
  ],
  ['a constant breaks a payload', [call('b')], 'paused: invalid_payload', payload],
  ['a worker rejects a constant', [call('nonsense')], 'paused: step_failed'],
  ['a fail step', [{ fail: 'No.', details: { code: 'step_failed' } }], 'failed: step_failed'],
  ['$assert', [call('b', '{% $assert(false, "No.") %}')], 'failed: expression_failed'],
  ['$error in a recorded expression', [call('b', '{% $error($now()) %}')], 'failed: expression_failed'],
  ['the request lacks a field', [first, call('b', '{% input.data.no %}')], 'failed: expression_failed'],
  ['the request breaks a payload', [first, { capability: 'work' }], 'failed: invalid_payload', payload],
  [
    "the request's item breaks a payload",
    [first, { forEach: '{% input.text %}', steps: [{ capability: 'work' }] }],
    'failed: invalid_payload',
    payload,
  ],
  ['a worker rejects the request', [first, { capability: 'work' }], 'failed: step_failed'],
])('with onError: pause, %s', async ([, steps, expected, fields]) => {
  expect((await started(pausing({ steps, ...fields }), 'nonsense')).outcome).toBe(expected);
});

test('without onError, a versioned file fails with the code of its fault', async () => {
  expect((await started({ version: 1, steps: [first] }, 'go', ['a first'])).outcome).toBe('failed: step_failed');
});

test('a higher version with the expression fixed takes the task on', async () => {
  const file = (input) => pausing({ steps: [first, call('b', input)] });
  const { deploy, completes, id, effects } = await started(file('{% $number($now()) %}'));
  await deploy({ ...file('{% $substring($now(), 0, 2) %}'), version: 2 });
  await completes(id);
  expect(effects).toEqual(['a first', 'a 20']);
});

test('each resume tries all the workers of the step that failed, and none that was failed over from', async () => {
  const file = pausing({ workers: [worker('a'), worker('b')], steps: [first, call('second')] });
  const { outcome, resume, settled, down, id, effects } = await started(file, 'go', [
    'a first',
    'a second',
    'b second',
  ]);
  expect(outcome).toBe('paused: step_failed');
  await resume(id);
  expect(await settled(id)).toBe('paused: step_failed');
  down.clear();
  await resume(id);
  expect([await settled(id), effects]).toEqual(['completed', ['b first', 'a second']]);
});

test('after an outage in a forEach, one resume does each item once', async () => {
  const items = Array.from({ length: 12 }, (_, index) => `i${index}`);
  const steps = [{ forEach: items, concurrency: 4, steps: [{ capability: 'work' }] }];
  const outage = [...items.map((item) => `a ${item}`), 'b i5', 'b i6'];
  const file = pausing({ workers: [worker('a'), worker('b')], steps });
  const { outcome, resume, settled, down, id, effects } = await started(file, 'go', outage);
  expect(outcome).toBe('paused: step_failed');
  down.clear();
  await resume(id);
  expect(await settled(id)).toBe('completed');
  expect(effects.map((effect) => effect.slice(2)).sort()).toEqual(items.toSorted());
});
