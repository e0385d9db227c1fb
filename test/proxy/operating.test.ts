/** What an operator sees of a proxied task, and can do with it. */
import { proxyAgent } from 'baton-a2a';
import { expect, onTestFinished } from 'vitest';
import { foldChunks, spansOf } from '../../console/views/spans.js';
import { logRows } from '../../src/admin/log-rows.js';
import { TaskLogReader } from '../../src/admin/task-log-reader.js';
import { openStore } from '../../src/store/index.js';
import { jsonLines, test } from '../cli/harness.js';
import { serving } from '../support/agents.js';
import { scriptedAgent } from '../support/scripted-agent.js';

async function proxied(script, options = {}) {
  const peer = await scriptedAgent(script);
  return { peer, server: await serving(await proxyAgent({ replicas: [peer.url], ...options })) };
}

test.for([
  ['failed with a reason', (task) => task.status('FAILED', 'No ink.')],
  ['failed with none', (task) => task.status('FAILED')],
  ['lost it', (task) => task.forget()],
])('a retry sends the message again to an agent that %s', async ([, end], { baton }) => {
  const script = (task) => (task.number === 1 ? (task.chunk('draft', 'half'), end(task)) : task.complete('all'));
  const { peer, server } = await proxied(script, { onLost: 'fail' });
  const { task } = await server.send('go');
  expect(task.status.state).toBe('TASK_STATE_FAILED');

  await baton.run(['admin', 'retry', task.id, '--db', server.db]);
  const { retriedAs } = (await server.get(task.id)).metadata;
  await expect.poll(() => server.stateOf(retriedAs)).toBe('TASK_STATE_COMPLETED');
  expect((await server.get(retriedAs)).artifacts).toMatchObject([{ name: 'answer', parts: [{ text: 'all' }] }]);
  const [first, second] = peer.sends().map(({ params }) => params.message);
  expect(second).toMatchObject({ parts: first.parts, contextId: first.contextId });
  expect(second.messageId).not.toBe(first.messageId);
});

test('the log and the console show a lost task and its replica, in few rows', async ({ baton }) => {
  const { peer, server } = await proxied((task) => {
    if (task.number === 1) return (task.chunk('draft', 'half'), task.forget());
    for (let count = 0; count < 2000; count++) task.chunk('essay', 'a');
    task.complete();
  });
  const { id } = (await server.send('go')).task;
  const [text, jsonl] = await Promise.all(
    ['text', 'jsonl'].map(async (format) => (await baton.run(['log', id, '--db', server.db, '-o', format])).stdout),
  );
  const [first, second] = peer.tasks.map((task) => `ack task ${task.id} at ${peer.url}`);
  expect(text).toMatch(new RegExp(`${first}[^]* lost [^]* sent again "go"\\n.* ${second}`));
  expect(text.split('\n').length).toBeLessThan(20);
  expect(jsonLines(jsonl).filter(({ body }) => body.lost ?? body.resend)).toMatchObject([
    { type: 'task_result', body: { ok: false, provenance: { attempt: 1 } } },
    { type: 'task_submit', body: { provenance: { attempt: 2 } } },
  ]);

  const store = await openStore(server.db);
  onTestFinished(() => store.close());
  const task = await store.get(id);
  const reader = await new TaskLogReader(store, task, '').readThrough(task.seq);
  expect(reader.artifacts.map(({ name }) => name)).toEqual(['essay']);
  const rows = foldChunks(spansOf(logRows(task, await store.read(id), reader))).map(({ row }) => row);
  expect(rows.length).toBeLessThan(30);
  expect(rows.map(({ title }) => title)).toEqual(
    expect.arrayContaining(['withdrew draft', 'scripted: lost', 'scripted: sent again', '1,993 more chunks']),
  );
  expect(rows.find(({ title }) => title === 'scripted: ack').gist).toContain(peer.url);
});
