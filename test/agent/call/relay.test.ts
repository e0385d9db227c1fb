import { connect, TaskFailed } from 'baton-a2a';
import { describe, expect, test } from 'vitest';
import { plainServer, readInBackground } from '../../client/harness.js';
import { agentOf, inMemory, serving } from '../../support/agents.js';
import { faultyProxy } from '../../support/faulty-proxy.js';
import { scriptedAgent } from '../../support/scripted-agent.js';

const relay = true;
const textsOf = ({ artifacts = [] }) =>
  artifacts.map(({ name, parts }) => [name, parts.map(({ text }) => text).join('')]);
const writer = {
  name: 'writer',
  async run(task) {
    await task.progress('Writing');
    return task.stream('essay', async function* () {
      yield* task.text;
    });
  },
};

describe.each([false, true])('relay (replay after every operation: %s)', (replay) => {
  describe.each(['local', 'remote'])('of a %s agent', (where) => {
    const reach = async (agent) => (where === 'local' ? agentOf(agent) : (await serving(agent)).url);

    test('passes on its progress and artifacts, and still gives the reply', async () => {
      const callee = await reach(writer);
      const run = async (task) => void (await task.tag({ reply: (await task.call(callee, 'abc', { relay })).text }));
      const result = await inMemory(run, { replay }).send('go');
      expect(result).toMatchObject({ text: 'abc', tags: { reply: 'abc' }, artifacts: { essay: { text: 'abc' } } });
      if (!replay) expect(result.progress).toEqual(['Writing']);
    });

    test.each(['scopes', 'one scope'])('keeps parallel calls apart in %s', async (how) => {
      const callee = await reach(writer);
      async function run(task) {
        const handleFor = (text) => (how === 'scopes' ? task.scope(text) : task);
        await Promise.all(['abc', 'xyz'].map((text) => handleFor(text).call(callee, text, { relay })));
      }
      const { task, text } = await inMemory(run, { replay }).send('go');
      const essays = textsOf(task).filter(([name]) => name === 'essay');
      expect(essays.map(([, essay]) => essay).sort()).toEqual(['abc', 'xyz']);
      expect(text.split(/\s+/).sort()).toEqual(['abc', 'xyz']);
    });

    test('withdraws what a failed call passed on', async () => {
      const callee = await reach({
        name: 'quitter',
        run: (task) => task.artifact('draft', 'half').then(() => Promise.reject(new TaskFailed('No ink.'))),
      });
      const run = (task) => task.call(callee, 'go', { relay }).catch(() => 'plan B');
      expect(textsOf((await inMemory(run, { replay }).send('go')).task)).toEqual([['result', 'plan B']]);
    });
  });

  test('passes on nothing twice across a question', async () => {
    const peer = await scriptedAgent((task, { taskId }) => {
      task.chunk('essay', taskId ? 'b' : 'a');
      task.status(taskId ? 'COMPLETED' : 'INPUT_REQUIRED');
    });
    const asked = await inMemory(async (task) => void (await task.call(peer.url, 'go', { relay })), { replay }).send(
      'go',
    );
    expect(textsOf((await asked.answer('more')).task)).toEqual([['essay', 'ab']]);
  });
});

test('a question of the caller stays open while chunks and progress are relayed', async () => {
  const peer = await scriptedAgent();
  const server = await serving(async (task) => {
    const [{ text }] = await Promise.all([task.ask('Title?'), task.call(peer.url, 'go', { relay })]);
    await task.artifact('title', text);
  });
  const id = await server.start('go');
  await expect.poll(() => server.stateOf(id)).toBe('TASK_STATE_INPUT_REQUIRED');
  await expect.poll(() => peer.tasks).toHaveLength(1);
  peer.tasks[0].status('WORKING', 'Halfway');
  peer.tasks[0].chunk('essay', 'a');
  await expect.poll(async () => textsOf(await server.get(id))).toEqual([['essay', 'a']]);
  expect((await server.get(id)).status.message.parts).toEqual([{ text: 'Title?' }]);

  peer.tasks[0].complete();
  expect(textsOf((await server.send('Odes', { taskId: id })).task)).toEqual([
    ['essay', 'a'],
    ['title', 'Odes'],
  ]);
});

describe('the artifacts of a lost task', () => {
  /** Serves a relay of an agent whose first task has begun two artifacts, and whose second has begun one. */
  async function relaying(size = 1) {
    const peer = await scriptedAgent((task) => {
      if (task.number === 1) task.chunk('draft', 'x'.repeat(size));
      task.chunk('essay', task.number === 1 ? 'old' : 'new');
    });
    const server = await serving(async (task) => {
      if (task.text === 'recall') return (await task.conversation()).map(({ text }) => text).join();
      await task.call(peer.url, 'go', { relay, onLost: 'resend', retry: { delay: 1 } });
    });
    async function loseTask(id) {
      peer.tasks[0].forget();
      await expect.poll(async () => textsOf(await server.get(id))).toEqual([['essay', 'new']]);
    }
    return { peer, server, loseTask };
  }

  test.each([1, 50_000])('are gone from the task, the reply and the conversation (%i bytes)', async (size) => {
    const { peer, server, loseTask } = await relaying(size);
    const events = (await connect(server.url)).stream('go', { contextId: 'chat' });
    const { done, until } = readInBackground(events);
    await until(`${'x'.repeat(size)}old`);
    await loseTask(events.task.id);
    peer.tasks[1].complete();

    const reply = await done;
    expect([reply.text, textsOf(reply.task)]).toEqual(['new', [['essay', 'new']]]);
    expect(textsOf((await server.send('recall', { contextId: 'chat' })).task)).toEqual([['result', 'go,new']]);
  });

  test('are gone for a client that was cut off meanwhile', async () => {
    const { peer, server, loseTask } = await relaying();
    const proxy = await faultyProxy(server.url);
    const events = (await connect(proxy.url, { retry: { delay: 5, maxDelay: 20 } })).stream('go');
    const { done, until } = readInBackground(events);
    await until('xold');
    proxy.intercept = () => 'lose';
    proxy.cut();
    await loseTask(events.task.id);
    proxy.intercept = () => undefined;
    await expect.poll(() => textsOf(events.task)).toEqual([['essay', 'new']]);
    peer.tasks[1].chunk('essay', 'er');
    peer.tasks[1].complete();
    expect((await done).text).toBe('newer');
  });

  test('are emptied for a webhook', async () => {
    const { peer, server, loseTask } = await relaying();
    const receiver = await plainServer(() => '');
    const configuration = { returnImmediately: true, taskPushNotificationConfig: { url: receiver.url } };
    const { id } = (await server.send('go', {}, configuration)).task;
    await expect.poll(async () => textsOf(await server.get(id))).toHaveLength(2);
    await loseTask(id);
    peer.tasks[1].complete();
    await expect.poll(() => receiver.requests.at(-1)?.body).toContain('TASK_STATE_COMPLETED');
    const updates = receiver.requests.flatMap(({ body }) => JSON.parse(body).artifactUpdate ?? []);
    expect(updates.findLast(({ artifact }) => artifact.name === 'draft')).toMatchObject({
      artifact: { parts: [{ text: '' }] },
      metadata: { batonWithdrawn: true },
    });
  });

  test('are withdrawn in turn by a caller that relays them', async () => {
    const { peer, server, loseTask } = await relaying();
    const outer = await serving(async (task) => void (await task.call(server.url, 'go', { relay })));
    const id = await outer.start('go');
    await expect.poll(async () => textsOf(await outer.get(id))).toHaveLength(2);
    await loseTask((await (await connect(server.url)).list()).tasks[0].id);
    peer.tasks[1].complete();
    await expect.poll(() => outer.stateOf(id)).toBe('TASK_STATE_COMPLETED');
    expect(textsOf(await outer.get(id))).toEqual([['essay', 'new']]);
  });
});
