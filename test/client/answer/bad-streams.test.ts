/** An agent's stream may be broken, or show less than its stored task has. The answer is still right, or an error. */
import { connect } from 'baton-a2a';
import { describe, expect, test } from 'vitest';
import { scriptedAgent, taskIn } from '../../cli/harness.js';
import { failureOf } from '../harness.js';
import { agentFor, artifact, ASKED, chunk, outcomeOf, requestsFor, said, status } from './callers.js';

const sendTo = async ({ url }) => outcomeOf((await connect(url, { retry: { delay: 1 } })).send('go'));
const methodsOf = (agent) => requestsFor(agent, /^Send/).map(({ body }) => JSON.parse(body).method);

describe('an answer that is only in the history', () => {
  const agentWhoseReads = (badReads, badRead) =>
    scriptedAgent(({ method }, response) => {
      if (method !== 'GetTask') return [{ task: taskIn('SUBMITTED') }, status('COMPLETED')];
      return badReads-- > 0 ? badRead(response) : taskIn('COMPLETED', { history: [ASKED, said('42')] });
    });
  const notFound = (response) => void response.writeHead(404).end('no route');

  test.for([
    ['a 404', notFound],
    ['a web page', (response) => void response.writeHead(200).end('<h1>Back soon</h1>')],
    ['a task that is still working', () => taskIn('WORKING')],
  ])('is found though the first read gives %s', async ([, badRead]) => {
    expect(await sendTo(await agentWhoseReads(1, badRead))).toBe('42');
  });

  test('is an error if a proxy goes on hiding it', async () => {
    expect(await sendTo(await agentWhoseReads(Infinity, notFound))).toMatch(/^failed: .*404/);
  });
});

test.for([405, 500, 501, 200])('a stream that gives only HTTP %i is followed by a plain send', async (code) => {
  const agent = await scriptedAgent(({ method }, response) =>
    method === 'SendMessage'
      ? { message: said('Plain.') }
      : void response.writeHead(code, code === 200 ? { 'content-type': 'text/event-stream' } : {}).end(),
  );
  expect([await sendTo(agent), methodsOf(agent)]).toEqual(['Plain.', ['SendStreamingMessage', 'SendMessage']]);
});

test('a second Message that cannot be read is an error', async () => {
  const messages = [said('Hel'), said({ kind: 'video' })];
  expect(await sendTo(await agentFor({ messages }))).toMatch(/^failed: .*broke off.*video/);
});

test('a cut after the first Message is an error', async () => {
  const agent = Object.assign(await agentFor({ messages: [said('Hel'), said('lo')] }), { holding: true });
  const reading = async () => {
    for await (const event of (await connect(agent.url)).stream('go')) if (event.message) agent.close();
  };
  expect((await failureOf(reading())).message).toContain('broke off');
});

test('a Message that is sent twice is the answer once', async () => {
  expect(await sendTo(await agentFor({ messages: [said('42'), said('42')] }))).toBe('42');
});

test('an empty artifact does not hide the closing message', async () => {
  expect(await sendTo(await agentFor({ events: [chunk('a', ''), status('COMPLETED', said('42'))] }))).toBe('42');
});

test('an artifact that was withdrawn while the stream was down is no part of the answer', async () => {
  const stored = taskIn('COMPLETED', { artifacts: [artifact('new', '42')], metadata: { batonWithdrawn: ['old'] } });
  const agent = await scriptedAgent(({ method }) =>
    method === 'GetTask' ? stored : [{ task: taskIn('WORKING') }, chunk('old', '4')],
  );
  expect(await sendTo(agent)).toBe('42');
});

test('an artifact that is stored and not streamed comes before the closing message', async () => {
  const script = { events: [status('COMPLETED', said('Done.'))], stored: { artifacts: [artifact('a', '42')] } };
  expect(await sendTo(await agentFor(script))).toBe('42');
});

test('texts whose metadata differs are not chunks of one text', async () => {
  const ranked = ['Paris', 'Lyon'].map((text, rank) => ({ text, metadata: { rank } }));
  const events = [chunk('a', '', { artifact: artifact('a', ...ranked) }), status('COMPLETED')];
  expect(await sendTo(await agentFor({ events }))).toBe('Paris\nLyon');
});

test("a token in a failed task's data is scrubbed", async () => {
  const { url } = await agentFor({ events: [status('FAILED', said({ data: { sent: ['Bearer s3cret-token'] } }))] });
  const client = await connect(url, { auth: { type: 'bearer', token: 's3cret-token' } });
  expect((await client.send('go')).data).toEqual({ sent: ['Bearer [redacted]'] });
});
