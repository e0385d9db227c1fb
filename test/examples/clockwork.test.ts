import { testAgent, type TestAgent } from 'baton-a2a/testing';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import clockwork from '../../examples/clockwork/agent.js';

describe.for([false, true])('Clockwork, with replay %s', (replay) => {
  let agent: TestAgent;
  beforeEach(() => {
    agent = testAgent(clockwork, { replay });
  });
  afterEach(() => agent.close());

  test.for([
    ['What is the current time?', undefined],
    ['Count down 5 seconds', 'current-time'],
  ] as const)('tells the time in a message: %s (skill %s)', async ([text, skill]) => {
    const before = Date.now();
    const answer = await agent.send(text, { skill });
    expect(answer).toMatchObject({ state: 'replied', task: undefined });
    const told = Date.parse(/\d\S+Z/.exec(answer.text)?.[0] ?? '');
    expect(told).toBeGreaterThanOrEqual(before);
    expect(told).toBeLessThanOrEqual(Date.now());
  });

  test('reports each second, and ends with an artifact', async () => {
    expect(await agent.send('Count down 3 seconds')).toMatchObject({
      state: 'completed',
      progress: ['3 s left', '2 s left', '1 s left'],
      artifacts: { result: { text: 'Counted down 3 s.' } },
    });
  });

  test('reports by the minute until the last one', async () => {
    const { progress } = await agent.send('Count down 150 seconds');
    expect(progress.slice(0, 4)).toEqual(['150 s left', '120 s left', '60 s left', '59 s left']);
  });

  test.for([
    ['Count down 2 minutes', undefined, 120],
    ['  countdown 1 Second.\r\n', undefined, 1],
    ['Count down 0 seconds', undefined, 0],
    ['4 seconds', 'countdown', 4],
  ] as const)('takes as long as it was told: %j (skill %s)', async ([text, skill, seconds]) => {
    const start = agent.now().getTime();
    expect(await agent.send(text, { skill })).toMatchObject({ state: 'completed' });
    expect(agent.now().getTime() - start).toBe(seconds * 1000);
  });

  test.for([
    ['Count down 2 seconds with confirm', undefined],
    ['2 seconds', 'countdown-confirm'],
  ] as const)('starts only on "confirm": %s (skill %s)', async ([text, skill]) => {
    const asked = await agent.send(text, { skill });
    expect(asked).toMatchObject({ state: 'input-required', progress: [] });
    expect(await asked.answer('do not confirm')).toMatchObject({ state: 'input-required', progress: [] });
    expect(await asked.answer('Confirm')).toMatchObject({
      state: 'completed',
      task: { id: asked.task?.id },
      progress: ['2 s left', '1 s left'],
    });
  });

  test.for([
    ['Hello', undefined],
    ['5 seconds', undefined],
    ['Count down 1.5 minutes', undefined],
    ['Count down -5 seconds', undefined],
    ['Count down 1441 minutes', undefined],
    ['What is the current time?', 'countdown'],
  ] as const)('says what it understands: %s (skill %s)', async ([text, skill]) => {
    const answer = await agent.send(text, { skill });
    expect(answer.state).toBe('replied');
    expect(answer.text).toMatch(/^I understand "What is the current time\?", "Count down 60 seconds"/);
  });

  test('rejects a skill that it does not have', async () => {
    const answer = await agent.send('Count down 3 seconds', { skill: 'alarm' });
    expect(answer).toMatchObject({ state: 'rejected', data: { code: 'unknown_skill' } });
  });
});
