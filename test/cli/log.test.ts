/** How results, pauses and retries read in `baton log` and the console. The logs are written here, entry by entry. */
import { expect, onTestFinished } from 'vitest';
import { spansOf } from '../../console/views/spans.js';
import { logRows } from '../../src/admin/log-rows.js';
import { TaskLogReader } from '../../src/admin/task-log-reader.js';
import { openStore } from '../../src/store/index.js';
import { jsonLines, test } from './harness.js';
import { newTask } from '../store/new-task.js';
import { userMessage } from '../support/rpc.js';
import { scratchPath } from '../support/scratch.js';

const error = { name: 'Error', message: 'Down.', stack: 'Error: Down.\n    at charge' };
const done = (text) => ({
  task: { id: 'far', contextId: 'c', status: { state: 'TASK_STATE_COMPLETED' }, artifacts: [{ parts: [{ text }] }] },
});
const sent = (taskId) => [
  {
    type: 'call',
    event: 'submit',
    op: 'call#1',
    recipient: 'bank',
    endpoint: 'e',
    message: userMessage('pay'),
    attempt: 1,
  },
  { type: 'call', event: 'ack', op: 'call#1', endpoint: 'e', streamed: true, taskId },
];

async function stored(entries, fields = {}, db = scratchPath('baton.db')) {
  const store = await openStore(db, { now: () => 1000 });
  onTestFinished(() => store.close());
  const { task: created } = await store.create(newTask({ node: 'n', ...fields }));
  const { task } = await store.write(created.id, { kind: 'append', epoch: 1, after: 1, entries });
  const log = await store.read(task.id);
  const reader = await new TaskLogReader(store, task, '').readThrough(task.seq);
  return { store, db, task, rows: (from = 0, to?) => logRows(task, log.slice(from, to), reader) };
}

async function printed(baton, { task, db }) {
  const formats = ['text', 'jsonl', 'mermaid'].map((format) => baton.run(['log', task.id, '--db', db, '-o', format]));
  const [text, jsonl, mermaid] = (await Promise.all(formats)).map(({ stdout }) => stdout);
  return { text, lines: jsonLines(jsonl), mermaid };
}

test("a step's result is short and harmless as text, and whole as JSON, and a paused task says so last", async ({
  baton,
}) => {
  const value = { note: `\u001b[2J\u009b\n0.000s fake ${'x'.repeat(5000)}` };
  const paused = { type: 'paused', cause: 'error', reason: 'Down.\nreally', code: 'internal', version: 3, error };
  const subject = await stored([{ type: 'result', op: 'step:look#1', value, startedAt: 990 }, paused], { version: 2 });
  const { text, lines, mermaid } = await printed(baton, subject);

  expect(text).toMatch(
    / accepted on version 2\n.* step look took 10 ms: \{"note":"\\u001b\[2J\\u009b\\n0.000s fake x{50,120}…\n/,
  );
  expect(text).toMatch(/ paused by an error in version 3: Down. really\n +\| Error: Down.\n +\| +at charge\n/);
  expect(text).toMatch(
    new RegExp(`is paused, since .*\\n.*\\n  baton admin resume ${subject.task.id} --db ${subject.db}\\n$`),
  );
  expect(lines.slice(2)).toMatchObject([
    { type: 'accepted', body: { version: 2, task_id: subject.task.id } },
    { type: 'step', body: { operation: 'step:look#1', ok: true, output: value, duration_ms: 10 } },
    { type: 'paused', body: { cause: 'error', code: 'internal', version: 3, reason: 'Down.\nreally' } },
  ]);
  for (const line of lines) expect(Object.keys(line)).toEqual(Object.keys(lines[0]));
  expect(mermaid).toContain('Note over p2: paused by an error in version 3#58; Down. really');
});

test('a call that is made again after a resume keeps its two remote tasks apart', async ({ baton }) => {
  const subject = await stored([
    ...sent('first'),
    { type: 'result', op: 'call#1', error },
    { type: 'paused', cause: 'operator', reason: '', by: 'ann' },
    { type: 'resumed', redo: ['call#1'], by: 'bob' },
    ...sent('second'),
    { type: 'result', op: 'call#1', value: done('paid') },
  ]);
  const { text, lines } = await printed(baton, subject);
  expect(lines.slice(2).map(({ type, body }) => `${type} ${body.provenance?.remote_task_id ?? body.by}`)).toEqual([
    ...['task_submit first', 'task_ack first', 'task_result first', 'paused ann', 'resumed bob'],
    ...['task_submit second', 'task_ack second', 'task_result second'],
  ]);
  expect(text).toMatch(/ paused by ann\n[^]* resumed by bob, with fresh attempts for call#1\n/);
  expect(text).not.toContain('is paused');

  const rows = subject.rows();
  expect(rows.flatMap((_, index) => subject.rows(index, index + 1))).toEqual(rows);
  const waits = spansOf(rows.map((row) => ({ ...row, at: row.seq }))).filter(({ to }) => to !== undefined);
  expect(waits).toMatchObject([
    { from: 2, to: 4 },
    { from: 5, to: 6, row: { kind: 'pause' } },
    { from: 7, to: 9 },
  ]);
});

test('a retry shows the task that it retries and the results that it kept', async ({ baton }) => {
  const old = await stored([{ type: 'ended', state: 'TASK_STATE_FAILED' }]);
  const entry = { ...newTask().entry, retry: { of: old.task.id, from: 'step:mail#1', by: 'ann' } };
  const kept = [
    { type: 'result', op: 'step:charge#1', value: 5, startedAt: 1, kept: true },
    { type: 'result', op: 'call#1', value: done('paid'), kept: true },
    { type: 'result', op: 'call#2', error, kept: true },
    { type: 'result', op: 'sleep#1', kept: true },
  ];
  const retry = await stored([...kept, { type: 'inherited', keyedBy: {}, keyedByDefault: 'x' }], { entry }, old.db);
  await old.store.write(old.task.id, { kind: 'retried', as: retry.task.id });

  const { text, lines } = await printed(baton, retry);
  expect(
    text
      .split('\n')
      .slice(3, -1)
      .map((row) => row.split(/ {2,}/)[2]),
  ).toEqual([
    `accepted as a retry of task ${old.task.id} from mail by ann`,
    ...['kept charge: 5', 'kept call#1: "paid"', 'kept call#2, which failed: Down.', 'kept sleep#1'],
  ]);
  expect(lines.map(({ type }) => type).slice(2)).toEqual(['accepted', 'kept', 'kept', 'kept', 'kept']);
  expect((await printed(baton, old)).lines.at(-1)).toMatchObject({ type: 'retried', body: { as: retry.task.id } });
  expect(retry.rows(1, 3)).toMatchObject([
    { title: 'kept charge', gist: '5' },
    { title: 'kept call#1', gist: 'paid' },
  ]);
  expect(spansOf(retry.rows()).filter(({ to }) => to !== undefined)).toEqual([]);
});

test('a task is found by its short id, and its tags are shown', async ({ baton }) => {
  const { task, db } = await stored([{ type: 'tagged', tags: { order: 'A-17' } }]);
  const { text, lines } = await printed(baton, { task: { id: task.id.slice(-8) }, db });
  expect(text).toContain('tagged order=A-17');
  expect(lines.at(-1)).toMatchObject({ type: 'tagged', body: { tags: { order: 'A-17' }, task_id: task.id } });
});
