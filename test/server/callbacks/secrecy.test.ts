import { inspect } from 'node:util';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { file, parts } from 'baton-a2a';
import { expect, test } from 'vitest';
import { agentOf, latch } from '../../support/agents.js';
import { adminServer } from '../admin/harness.js';
import { JSON_TYPE, post } from './harness.js';

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();

/** Runs a task that puts its callback's URL everywhere that it can, and then fails with it. */
async function carelessTask() {
  const { open, opened } = latch();
  const bank = agentOf({ name: 'bank', run: (task) => task.text });
  async function run(task) {
    const url = task.callbackUrl('paid');
    await task.step('request', () => ({ notify: `notify=${encodeURIComponent(url)}` }));
    await task.call(bank, `Tell ${url}`);
    await task.artifact('copy', parts(url, file({ bytes: Buffer.from(url), mediaType: 'text/csv' })));
    await task.tag({ url });
    open(url);
    await task.receive('paid');
    throw new Error('The bank refused.', {
      cause: Object.assign(new Error(`Cannot reach ${url}`), { config: { data: { url } } }),
    });
  }
  const server = await adminServer([run, bank], { publicUrl: undefined, metrics: { port: 0 } });
  const ended = server.send('Go', {});
  const url = await opened;
  await post(url, '{', JSON_TYPE);
  await post(url, 'paid', { 'x-original-uri': url });
  // A piece of the token is sought, so that one that is cut short is found too.
  return { ...server, id: (await ended).id, secret: url.split('baton_cb_')[1].slice(0, 12) };
}

test('the token is in no log, metric or span', async () => {
  const { logged, metricsUrl, secret } = await carelessTask();
  const log = inspect(logged, { depth: null });
  const metrics = await (await fetch(metricsUrl)).text();
  const spans = JSON.stringify(
    exporter.getFinishedSpans().map(({ name, attributes, events, status }) => [name, attributes, events, status]),
  );
  expect(log).toMatch(/The bank refused[^]*Cannot reach \S+\/callbacks\/baton_cb_\[redacted\]/);
  expect(metrics).toContain('_count{binding="callback",operation="signal",outcome="PARSE_ERROR"} 1');
  expect(spans).toContain('["signal",{"baton.binding":"callback","baton.outcome":"OK"}');
  expect(log + metrics + spans).not.toContain(secret);
});

test('an operator who may only look does not get the token', async () => {
  const { as, id, secret } = await carelessTask();
  const task = `/console/api/tasks/${id}`;
  const { seq, correlationId, artifacts } = (await as('admin', task)).json;
  const run = `/console/api/runs/${correlationId}`;
  const paths = [
    ...['/admin/v1/tasks', `/admin/v1/tasks/${id}`, '/console/api/tasks', task, `${task}/log`, run],
    ...Array.from({ length: seq }, (_, index) => `${task}/log/${index + 1}`),
    ...artifacts[0].parts.map(({ download }) => download),
    ...(await as('admin', run)).json.arrows.map((arrow) => `${run}/arrows/${arrow.id}`),
  ];
  const shownTo = async (caller) => {
    const responses = await Promise.all(paths.map((path) => as(caller, path)));
    expect(responses.filter(({ status }) => status !== 200)).toEqual([]);
    const decoded = responses.map(({ text }) => text.replace(/(?<="raw":")[^"]+/g, atob));
    return paths.filter((_, index) => decoded[index].includes(secret));
  };
  expect((await shownTo('admin')).length).toBeGreaterThan(15);
  expect(await shownTo('reading')).toEqual([]);
});
