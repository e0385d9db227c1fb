import { complete, data, parts, TaskFailed, TaskRejected } from 'baton-a2a';
import { expect, onTestFinished, test } from 'vitest';
import { ROUTING } from '../../src/agent/call/routed-options.js';
import { openStore } from '../../src/store/index.js';
import { sequenceDiagram } from '../../src/timeline/mermaid.js';
import { protocolLines, readTimeline } from '../../src/timeline/timeline.js';
import { cardAt, plainServer } from '../client/harness.js';
import { agentOf, serving } from '../support/agents.js';

const summarize = (lines) => lines.map(({ sender, recipient, type }) => `${sender}>${recipient} ${type}`);
const notProgress = ({ body }) => body.state !== 'working';

async function timelineOf(run, fields?) {
  const server = await serving(run);
  const { task } = await server.send('go', fields);
  const store = await openStore(server.db);
  onTestFinished(() => store.close());
  const read = async (id = task.id) => protocolLines(await readTimeline(store, id)).filter(notProgress);
  const lines = await read();
  return { server, task, store, read, lines, calls: lines.filter(({ body }) => body.call) };
}

const calling = (callee, options?) =>
  timelineOf((task) =>
    task
      .call(callee, 'work', options)
      .catch(() => 'no')
      .then(() => 'done'),
  );
const worker = (run) => agentOf({ name: 'worker', run });

test('each message of a run appears once, and a called task has the name that it was called by', async () => {
  const leaf = agentOf({ name: 'leaf', run: () => complete(parts('Two', data(2)), { message: 'Counted.' }) });
  const middle = worker(async (task) => ({ n: (await task.call(leaf, { n: 1 })).data, evidence: ['asked'] }));
  const routing = { recipient: 'alias', intent: 'count', rerouted: { from: 'other', reason: 'It was down.' } };
  const { lines, task, read } = await timelineOf(
    async (task) => (await task.call(middle, 'x', { [ROUTING]: routing })).data,
  );

  expect(summarize(lines.filter(({ type }) => type !== 'task_ack'))).toEqual([
    'local>subject task_submit',
    'subject>alias reroute',
    'subject>alias task_submit',
    'alias>leaf task_submit',
    'leaf>alias task_result',
    'alias>subject task_result',
    'subject>local task_result',
  ]);
  const bodies = (wanted) => lines.filter(({ type }) => type === wanted).map(({ body }) => body);
  expect(bodies('task_ack')).toMatchObject(Array(3).fill({ accepted: true }));
  expect(bodies('reroute')).toMatchObject([{ from: 'other', to: 'alias', reason: 'It was down.' }]);
  expect(bodies('task_submit')).toMatchObject([{ payload: 'go' }, { intent: 'count' }, { payload: { n: 1 } }]);
  expect(bodies('task_result')).toMatchObject([
    { ok: true, output: { text: 'Two', data: 2, files: [] }, evidence: 'Counted.' },
    { output: { n: 2 }, evidence: ['asked'] },
    { task_id: task.id },
  ]);
  expect(new Set(lines.map((line) => line.correlation_id))).toEqual(new Set([task.id]));
  expect(new Set(lines.map((line) => line.message_id)).size).toBe(lines.length);

  const alone = await read(bodies('task_submit')[1].provenance.remote_task_id);
  expect(summarize(alone).filter((line) => line.endsWith('submit'))).toEqual([
    'local>worker task_submit',
    'worker>leaf task_submit',
  ]);
  const ofLeaf = (all) => all.filter(({ sender }) => sender === 'leaf').map((line) => line.message_id);
  expect(ofLeaf(alone)).toEqual(ofLeaf(lines));
});

test("a run is found by the caller's own correlation id", async () => {
  const callee = worker(() => 'ok');
  const { read, lines } = await timelineOf((task) => task.call(callee, 'x'), {
    metadata: { correlationId: 'order-7' },
  });
  expect(lines).toHaveLength(6);
  expect(await read('order-7')).toEqual(lines);
  expect(await read('order-8')).toEqual([]);
});

test.for([true, false])('a question and its answer belong to one call, streaming: %s', async (streaming) => {
  const remote = await serving({ name: 'far', run: async (task) => (await task.ask('Colour?')).text });
  const auth = { type: 'bearer', token: 'hunter2' };
  const { calls, lines } = await calling(`${remote.url}/?key=hunter2`, { streaming, auth, onQuestion: () => 'red' });
  expect(calls).toMatchObject([
    { type: 'task_submit' },
    { type: 'task_ack' },
    { type: 'task_status', body: { state: 'input-required', note: 'Colour?' } },
    { type: 'task_submit', body: { payload: 'red', answer: true } },
    { type: 'task_ack' },
    { type: 'task_result', body: { output: 'red' } },
  ]);
  const { call, provenance } = calls[0].body;
  expect(provenance).toMatchObject({
    endpoint: `${remote.url}/`,
    attempt: 1,
    transport: streaming ? 'streamed' : 'polled',
  });
  expect(await remote.stateOf(provenance.remote_task_id)).toBe('TASK_STATE_COMPLETED');
  for (const { body } of calls) expect(body).toMatchObject({ call, provenance });
  expect(JSON.stringify(lines)).not.toContain('hunter2');
});

test('a rejected task gives its reasons', async () => {
  const { calls } = await calling(worker(() => Promise.reject(new TaskRejected('Not mine.', { code: 'scope' }))));
  expect(calls.at(-1)).toMatchObject({
    type: 'task_reject',
    body: { reason: 'Not mine.', retryable: false, details: { code: 'scope' } },
  });
});

test('a task that failed as retryable is tried again within the same call', async () => {
  const busy = worker(() => Promise.reject(new TaskFailed('Busy.', { retryable: true })));
  const { calls } = await calling(busy, { retry: { attempts: 2, delay: 1 } });
  expect(calls.map(({ type, body }) => `${body.provenance.attempt} ${type}`)).toEqual([
    ...['1 task_submit', '1 task_ack', '1 task_result'],
    ...['2 retry', '2 task_submit', '2 task_ack', '2 task_result'],
  ]);
  expect(calls.at(-1).body).toMatchObject({ ok: false, reason: 'Busy.', call: calls[0].body.call });
});

test.for([
  [
    403,
    [{ type: 'task_ack', body: { accepted: false, reason: expect.stringContaining('403') } }, { type: 'task_reject' }],
  ],
  [
    503,
    [
      { type: 'retry', body: { attempt: 1 } },
      { type: 'retry', body: { attempt: 2, gave_up: true } },
    ],
  ],
])('a call that gets HTTP %s instead of a task shows why', async ([status, expected]) => {
  const { url } = await plainServer((request, response) => {
    if (!request.body) return cardAt(url);
    response.statusCode = status;
    return 'No.';
  });
  const { calls } = await calling(url, { retry: { attempts: 2, delay: 1 } });
  expect(calls).toMatchObject([{ type: 'task_submit', body: { provenance: { remote_task_id: null } } }, ...expected]);
});

test('a question that nobody answers ends in a timeout, with no answer sent', async () => {
  const options = { timeout: 500, onQuestion: () => new Promise(() => {}) };
  const { calls } = await calling(
    worker((task) => task.ask('?')),
    options,
  );
  expect(calls.filter(({ type }) => type === 'task_submit')).toHaveLength(1);
  expect(calls.at(-1)).toMatchObject({ type: 'timeout', sender: 'subject', body: { waiting_for: 'result' } });
});

test("an agent's text cannot break out of a diagram", async () => {
  const words = 'a;b\nend\n%%{init}%% <i>#1;';
  const { lines } = await timelineOf(() => Promise.reject(new TaskFailed(words)));
  expect(sequenceDiagram(lines).split('\n').slice(3)).toEqual([
    '  p1->>p2: submit',
    '  p2-->>p1: ack',
    '  p2-->>p1: failed a#59;b end #37;#37;#123;init#125;#37;#37; #60;i#62;#35;1#59;',
    '',
  ]);
});
