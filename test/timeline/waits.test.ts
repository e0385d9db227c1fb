/** How signals, approvals, follow-ups and turns in a context show to an operator. */
import { expect, test } from 'vitest';
import { adminQueries, Runs, Tasks } from '../../src/admin/index.js';
import { ADMIN_OPERATIONS, runOperation } from '../../src/admin/operations/index.js';
import { readTimeline, timelineJsonLines, timelineMermaid, timelineText } from '../../src/timeline/index.js';
import { deployed } from '../runtime/deployment.js';

function admin({ store, node, clock }, name, input) {
  const context = { reader: store, writer: node.services.feed, operator: 'os:pat', now: () => clock.now() };
  const operation = ADMIN_OPERATIONS.find((each) => each.name === name);
  return runOperation(operation, context, input);
}

async function viewsOf({ store }, id) {
  const timeline = await readTimeline(store, id);
  const queries = adminQueries(store);
  const tasks = new Tasks({ store, served: new Map(), partsPath: () => '' }, queries);
  const runs = new Runs(store, queries, tasks);
  const { arrows } = await runs.diagram(id);
  return {
    text: [...timelineText(timeline)].slice(1).map((line) =>
      line
        .trim()
        .replace(/^\S+ +/, '')
        .replace(/ +/g, ' '),
    ),
    json: [...timelineJsonLines(timeline)].map((line) => JSON.parse(line)),
    mermaid: [...timelineMermaid(timeline)].join('').split('\n  '),
    rows: (await tasks.log(id, 0)).rows,
    arrows,
    payloads: await Promise.all(arrows.map((arrow) => runs.line(id, arrow.id))),
  };
}

test('a log shows each wait, what ended it, and whose decision that was', async () => {
  const world = await deployed({
    followUps: true,
    async run(task) {
      task.callbackUrl('paid');
      await task.approval('Refund 900?', { scope: 'refunds' });
      await task.receive('paid', { timeout: '1h' }).catch(() => undefined);
      await task.receive('paid');
      await task.followUps();
      return 'Done';
    },
  });
  const id = await world.send();
  await world.answer(id, 'Hurry');
  await world.signal(id, 'other', 'a\n;b');
  expect(await admin(world, 'show', { id })).toMatchObject({
    waitsFor: ['approval'],
    unread: [
      { signal: null, count: 1 },
      { signal: 'other', count: 1 },
    ],
    operations: [{ key: 'approval#1', status: 'approving', detail: 'Refund 900?' }],
  });
  await world.decide(id, false, 'key:ann');
  expect(await admin(world, 'show', { id })).toMatchObject({
    waitsFor: ['signal'],
    operations: [
      { status: 'done', detail: 'denied by key:ann' },
      { key: 'receive:paid#1', status: 'receiving', until: '2030-01-01T01:00:00.000Z' },
    ],
  });
  await world.after('1h');
  await admin(world, 'signal', { id, name: 'paid', data: { total: 900 } });
  await world.idle();

  const { text, json, mermaid, rows, arrows, payloads } = await viewsOf(world, id);
  expect(text.slice(2, -1)).toEqual([
    'subject approval asked of refunds: "Refund 900?"',
    'local → subject follow-up: "Hurry"',
    'callback → subject signal other: "a\\n;b"',
    'key:ann → subject decision denied by key:ann',
    'subject receiving paid until 2030-01-01T01:00:00.000Z',
    'subject unanswered The signal "paid" did not come in time.',
    'subject receiving paid',
    'os:pat → subject signal paid: {"total":900}',
    'subject received paid',
  ]);
  expect(json.slice(2, -1)).toMatchObject([
    { type: 'approval', body: { operation: 'approval#1', scope: 'refunds', payload: 'Refund 900?', until: null } },
    { type: 'follow-up', sender: 'local', body: { payload: 'Hurry' } },
    { type: 'signal', sender: 'callback', recipient: 'subject', body: { name: 'other', task_id: id } },
    { type: 'decision', sender: 'key:ann', body: { operation: 'approval#1', approved: false, by: 'key:ann' } },
    { type: 'receiving', body: { name: 'paid', until: '2030-01-01T01:00:00.000Z' } },
    { type: 'unanswered', body: { operation: 'receive:paid#1' } },
    { type: 'receiving', body: { operation: 'receive:paid#2', until: null } },
    { type: 'signal', body: { name: 'paid', payload: { total: 900 }, by: 'os:pat' } },
    { type: 'received', body: { operation: 'receive:paid#2', name: 'paid' } },
  ]);
  expect(mermaid).toEqual(
    expect.arrayContaining([
      'participant p4 as key#58;ann',
      'Note over p2: approval asked of refunds',
      'p3->>p2: signal other',
      'p4->>p2: decision denied by key#58;ann',
      'Note over p2: receiving paid',
    ]),
  );
  expect(arrows.slice(2, -1).map(({ from, type, verb }) => `${from} ${type} ${verb}`)).toEqual([
    'subject wait approval',
    'local arrival follow-up',
    'callback arrival signal',
    'key:ann arrival decision',
    'subject wait receiving',
    'subject wait unanswered',
    'subject wait receiving',
    'os:pat arrival signal',
  ]);
  expect(JSON.parse(JSON.stringify(payloads))).toEqual(json.filter(({ type }) => type !== 'received'));
  expect(rows.slice(2, -2).map(({ kind, title, gist }) => [kind, title, gist])).toEqual([
    ['note', 'callback URL for paid', ''],
    ['wait', 'approval asked of refunds', 'Refund 900?'],
    ['arrival', 'follow-up', 'Hurry'],
    ['arrival', 'signal other', 'a ;b'],
    ['arrival', 'denied by key:ann', ''],
    ['wait', 'waits for paid', ''],
    ['answer', 'unanswered', 'The signal "paid" did not come in time.'],
    ['wait', 'waits for paid', ''],
    ['arrival', 'signal paid', 'by os:pat · {"total":900}'],
    ['arrival', 'received paid', ''],
    ['note', 'follow-ups', '1 read'],
  ]);
  expect(JSON.stringify([text, json, mermaid, rows])).not.toContain('/callbacks/');
});

test('a task that waits for its turn says so, and the overview counts each waiting task once', async () => {
  const world = await deployed({
    perContext: 'queue',
    run: (task) => (task.text === 'approve' ? task.approval('Sure?') : task.receive('go')),
  });
  const inChat = () => world.send('go', { contextId: 'chat' });
  const [first, second, third] = [await inChat(), await inChat(), await inChat()];
  await world.send('approve');
  await world.pause(await world.send());
  await world.pause(third);
  const counts = { queued: 1, running: 0, sleeping: 2, asking: 0, paused: 2 };
  expect(await adminQueries(world.store).workload()).toMatchObject(counts);
  expect((await admin(world, 'show', { id: second })).waitsFor).toEqual(['turn']);
  const waiting = await viewsOf(world, second);
  expect(waiting.text.at(-1)).toBe('subject queued behind other tasks of its context');
  expect(waiting.arrows.at(-1)).toMatchObject({ type: 'wait', verb: 'queued' });

  await world.after('90s');
  await world.signal(first, 'go');
  const { text, rows } = await viewsOf(world, second);
  expect(text.slice(2)).toEqual(['subject queued in its context for 90.0 s', 'subject receiving go']);
  expect(rows.slice(0, 2)).toMatchObject([
    { kind: 'wait', title: 'submitted, and queued in its context', op: 'turn' },
    { title: 'working', op: 'turn' },
  ]);
});
