/** Each kind of edit to a versioned file, made while a task waits at the question `gate`. */
import { describe, expect, test } from 'vitest';
import { deployments, worker } from './deploys.js';

const call = (id, input = id) => ({ id, capability: 'work', input });
const unnamed = (input) => ({ capability: 'work', input });
const gate = { id: 'gate', ask: 'Go on?' };
const [x, y, z, added] = ['x', 'y', 'z', 'added'].map((id) => call(id));
const plain = { steps: [x, y, gate, z] };
const around = (...steps) => ({ steps: [...steps, gate, z] });
const rounds = (max) => ({ id: 'again', loop: { max }, steps: [call('x', 'x{% round %}')] });
const each = (forEach) => ({ id: 'all', forEach, concurrency: 1, steps: [{ capability: 'work' }] });
const group = (id, ...parallel) => ({ id, parallel });

/** Starts a task on version 1, and answers it after version 2 has been deployed. */
async function edited(before, after, { beside = false } = {}) {
  const site = await deployments();
  const [v1, v2] = [before, after].map((file, index) => ({ ...file, version: index + 1 }));
  await site.deploy(v1);
  const id = await site.start();
  expect(await site.settled(id)).toBe('input_required');
  const done = [...site.effects];
  await site.deploy(v2, ...(beside ? [v1] : []));
  await site.answer(id);
  return { ...site, id, v1, done, outcome: await site.settled(id) };
}

describe('an edit that does not fit pauses the task, and a rollback finishes it', () => {
  test.for([
    ['a step is added', plain, around(x, added, y)],
    ['a step is removed', plain, around(x)],
    ['a step is renamed', plain, around(x, call('w', 'y'))],
    ['a later step is moved up', plain, { steps: [x, y, z, gate] }],
    ['a step is moved into a group', plain, around(x, group('both', y))],
    ['a step that fails is added', plain, around(x, { fail: 'No.' }, y)],
    [
      'a step with no id takes the place of another',
      around(unnamed('x')),
      { steps: [unnamed('added'), unnamed('x'), gate, z] },
    ],
    ['steps with no id are swapped', around(unnamed('x'), unnamed('y')), around(unnamed('y'), unnamed('x'))],
    ['a question with no id is reworded', { steps: [x, { ask: 'Go?' }, z] }, { steps: [x, { ask: 'Go on?' }, z] }],
    ['a recorded expression is edited', around(call('x', 'at {% $now() %}')), around(call('x', 'at {% $millis() %}'))],
    ['a worker is renamed', plain, { ...plain, workers: [worker('b')] }],
    ['a worker is put first', plain, { ...plain, workers: [worker('b'), worker('a')] }],
    ['the payload schema is tightened', plain, { ...plain, capabilities: { work: { payload: { const: 'z' } } } }],
    ['the result schema is tightened', plain, { ...plain, capabilities: { work: { result: { const: 'z' } } } }],
    ['a condition skips what was done', plain, around(x, { ...y, if: false })],
    ['a branch is added', around(group('both', x, y)), around(group('both', x, y, added))],
    ['a branch is removed', around(group('both', x, y)), around(group('both', x))],
    ['a loop gets fewer rounds', around(rounds(2)), around(rounds(1))],
    ['a finished loop gets more rounds', around(rounds(2)), around(rounds(3))],
    ['an item is put first in a list', around(each(['p', 'q'])), around(each(['o', 'p', 'q']))],
  ])('%s', async ([, before, after]) => {
    const { outcome, effects, done, deploy, completes, id, v1 } = await edited(before, after);
    expect([outcome, effects]).toEqual(['paused: changed_on_replay', done]);
    await deploy(v1);
    await completes(id);
    expect(effects).toEqual([...done, 'a z']);
  });
});

describe('an edit that fits lets the task go on', () => {
  test.for([
    ['a step is added further on', { steps: [x, y, gate, added, z] }, ['a added', 'a z']],
    ['a step is added for newer tasks only', around(x, { ...added, if: '{% task.version >= 2 %}' }, y), ['a z']],
    ['finished steps are swapped', around(y, x), ['a z']],
    ['inputs are changed', { steps: [call('x', 'x2'), y, gate, call('z', 'z2')] }, ['a z2']],
    ['a question is reworded', { steps: [x, y, { ...gate, ask: 'Carry on?' }, z] }, ['a z']],
    ['a spare worker is added', { ...plain, workers: [worker('a'), worker('b')] }, ['a z']],
  ])('%s', async ([, after, rest]) => {
    const { outcome, effects } = await edited(plain, after);
    expect([outcome, effects]).toEqual(['completed', ['a x', 'a y', ...rest]]);
  });
});

test('beside the new file, the old one finishes its tasks, and both call the same local agent', async () => {
  const after = { steps: [call('renamed', 'v{% task.version %}')] };
  const { outcome, effects, start, completes } = await edited(plain, after, { beside: true });
  await completes(await start());
  expect([outcome, effects]).toEqual(['completed', ['a x', 'a y', 'a z', 'a v2']]);
});

test('with onError: pause, a schema that is tightened further on does not end an older task', async () => {
  const before = { onError: 'pause', steps: [gate, { id: 'z', capability: 'work' }] };
  const after = { ...before, capabilities: { work: { payload: { const: 'other' } } } };
  const { outcome, deploy, resume, completes, id, v1, effects } = await edited(before, after);
  expect(outcome).toBe('paused: invalid_payload');
  await deploy(v1);
  await resume(id);
  await completes(id);
  expect(effects).toEqual(['a go']);
});
