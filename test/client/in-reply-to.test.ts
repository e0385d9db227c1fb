/** Answers name their question, and follow-ups name none. */
import { connect } from 'baton-a2a';
import { describe, expect, test } from 'vitest';
import { gist, receiver } from '../outbox/receiver.js';
import { VARIANTS } from '../server/bindings/callers.js';
import { agentOf, inMemory, latch, serving } from '../support/agents.js';
import { servingQuestions } from '../support/asking.js';
import { call, userMessage } from '../support/rpc.js';

const STALE = { reason: 'UNSUPPORTED_OPERATION', message: expect.stringContaining('no longer open') };
const texts = ({ history }) => history.map(({ parts }) => parts[0].text);

describe.for(VARIANTS)('connect over $binding $version', ({ binding, version }) => {
  async function connected(hold?) {
    const server = await servingQuestions(hold);
    return { server, client: await connect(server.url, { bindings: [binding], version }) };
  }

  test('a late answer is refused until the client has seen the next question', async () => {
    const { server, client } = await connected();
    const { task, message } = await client.send('go');
    const taskId = task.id;
    await server.send('theirs', { taskId });
    await expect(client.send('late', { taskId })).rejects.toMatchObject(STALE);
    await expect(client.stream('late', { taskId }).result()).rejects.toMatchObject(STALE);
    await client.get(taskId);
    await expect(client.send('late', { taskId, inReplyTo: message.messageId })).rejects.toMatchObject(STALE);
    const done = await client.send('b', { taskId });
    expect(done.text).toBe('theirs b');
    const [question, answer] = done.task.history.slice(-2);
    expect(answer.metadata).toEqual({ inReplyTo: question.messageId });
  });

  test('a resent answer is one answer, even from a client that has seen the next question', async () => {
    const { server, client } = await connected();
    const answer = { taskId: (await client.send('go')).task.id, messageId: 'once' };
    const restarted = await connect(server.url, { bindings: [binding], version });
    for (const sender of [client, client, restarted]) {
      await sender.get(answer.taskId);
      expect((await sender.send('a', answer)).text).toBe('Question B');
    }
  });

  test('follow-ups reach a task that works or asks, and answer nothing', async () => {
    const { open, opened } = latch();
    const { client } = await connected(opened);
    const taskId = (await client.send('go', { returnImmediately: true })).task.id;
    const followUp = { taskId, inReplyTo: null };
    await client.send('1', { taskId, returnImmediately: true });
    const waiting = client.send('2', followUp);
    await expect.poll(async () => texts(await client.get(taskId))).toContain('2');
    open();
    expect((await waiting).text).toBe('Question A');
    expect((await client.send('3', followUp)).text).toBe('Question A');
    expect((await client.stream('4', { ...followUp, historyLength: 0 }).result()).text).toBe('Question A');
    await client.send('a', { taskId });
    expect((await client.send('b', { taskId })).text).toBe('a b +1 +2 +3 +4');
  });
});

test('a program that hears of questions some other way answers them by the task id alone', async () => {
  const server = await servingQuestions();
  const client = await connect(server.url);
  const taskId = (await client.send('go')).task.id;
  await client.send('a', { taskId, returnImmediately: true });
  await expect.poll(() => server.stateOf(taskId)).toBe('TASK_STATE_INPUT_REQUIRED');
  expect((await client.send('b', { taskId })).text).toBe('a b');
  await expect(client.send('b', { inReplyTo: 'q' })).rejects.toThrow('needs a taskId');
});

test("inReplyTo: null counts in the request's metadata too", async () => {
  const server = await servingQuestions();
  const taskId = (await server.send('go')).task.id;
  const request = { message: userMessage('1', { taskId }), metadata: { inReplyTo: null } };
  expect(texts((await call(server.url, 'SendMessage', request)).task)).toEqual(['go', 'Question A', '1']);
  expect(await server.stateOf(taskId)).toBe('TASK_STATE_INPUT_REQUIRED');
});

test("a large task's history has its follow-ups, and its webhook is told which were not read", async () => {
  const hook = await receiver();
  const server = await serving({ followUps: true, run: async (task) => (await task.ask('Sure?')).text });
  const client = await connect(server.url);
  const taskId = (await client.send('x'.repeat(100_000), { pushConfig: { url: hook.url } })).task.id;
  for (const messageId of ['1', '2']) await client.send(messageId, { taskId, messageId, inReplyTo: null });
  expect(texts(await client.get(taskId, { historyLength: 3 }))).toEqual(['Sure?', '1', '2']);
  expect((await client.send('yes', { taskId })).text).toBe('yes');
  await expect.poll(() => hook.gists().at(-1)).toBe('completed');
  expect(hook.posts.map(({ event }) => gist(event)).filter((each) => each === 'input-required')).toHaveLength(1);
  expect(hook.posts.at(-1).event.statusUpdate.metadata).toEqual({ unread: ['1', '2'] });
});

describe('task.call', () => {
  test.for([true, false])(
    "takes up the callee's next question when its answer is late (streaming: %s)",
    async (streaming) => {
      const callee = await servingQuestions();
      const caller = inMemory(async (task) => {
        async function onQuestion({ text, task: { id } }) {
          if (text === 'Question A') await callee.send('theirs', { taskId: id });
          return `for ${text}`;
        }
        return (await task.call(callee.url, 'go', { streaming, onQuestion })).text;
      });
      expect((await caller.send('go')).text).toBe('theirs for Question B');
    },
  );

  test.for([
    ['asks its own caller the next question', true, 'Refund 900?'],
    ['returns the result of a callee that went on', false, 'Nothing was refunded.'],
  ])('%s, after a late answer that it relayed', async ([, asksAgain, expected]) => {
    const callee = agentOf({
      name: 'callee',
      async run(task) {
        await task.ask('Refund 9?', { timeout: '1h' }).catch(() => undefined);
        return asksAgain ? `Told ${(await task.ask('Refund 900?')).text}.` : 'Nothing was refunded.';
      },
    });
    const asked = await inMemory(async (task) => (await task.call(callee, 'go')).text, { replay: true }).send('go');
    await asked.after('1h');
    expect((await asked.answer('yes')).text).toBe(expected);
  });
});
