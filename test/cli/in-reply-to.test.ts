import { expect } from 'vitest';
import { latch } from '../support/agents.js';
import { servingQuestions } from '../support/asking.js';
import { program, requires } from '../support/requires.js';
import { fieldOf, test } from './harness.js';

test('the printed command answers its own question and no later one', async ({ baton }) => {
  const server = await servingQuestions();
  const asked = await baton.run(['send', '-a', server.url, 'go']);
  const command = /^ {2}(baton send .*)/m.exec(asked.stderr)[1];
  expect(await baton.shell(command.replace('YOUR ANSWER', 'a'))).toMatchObject({ code: 0 });
  const late = await baton.shell(command);
  expect([late.code, late.stderr]).toEqual([1, expect.stringContaining('no longer open')]);

  const { task } = await baton.json(['send', '-a', server.url, '--task-id', fieldOf(asked.stdout, 'Task'), 'b']);
  const [question, answer] = task.history.slice(-2);
  expect([task.artifacts[0].parts, answer.metadata]).toEqual([[{ text: 'a b' }], { inReplyTo: question.messageId }]);
});

test('send follows up a task that works, and with --follow-up one that asks', async ({ baton }) => {
  const { open, opened } = latch();
  const server = await servingQuestions(opened);
  const taskId = await server.start('go');
  const send = (...words) => baton.json(['send', '-a', server.url, '--task-id', taskId, ...words]);
  await send('--async', '1');
  open();
  await expect.poll(() => server.stateOf(taskId)).toBe('TASK_STATE_INPUT_REQUIRED');
  await send('--follow-up', '2');
  await server.send('a', { taskId });
  expect((await server.send('b', { taskId })).task.artifacts[0].parts).toEqual([{ text: 'a b +1 +2' }]);
  expect(await baton.failure(['send', '-a', server.url, '--follow-up', '3'])).toMatchObject({
    message: expect.stringContaining('Add --task-id'),
  });
});

requires(program('script', 'install util-linux'))('at a terminal', () => {
  test('chat shows the next question when an answer comes too late', async ({ baton }) => {
    const server = await servingQuestions();
    const taskId = (await server.send('go')).task.id;
    const chat = baton.terminal(`baton chat -a ${server.url} --task-id ${taskId}`);
    await chat.shows(/Talking to[^]*> /);
    await server.send('theirs', { taskId });
    chat.type('late\r');
    await chat.shows(/no longer open[^]*Question B[^]*> /);
    chat.type('b\r');
    await chat.shows('theirs b');
  });
});
