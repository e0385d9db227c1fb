/** Streams that only a gRPC server of the test's own can send. */
import { promisify } from 'node:util';
import { StreamResponse } from '@a2a-js/sdk';
import { A2AService } from '@a2a-js/sdk/server/grpc';
import { Server, ServerCredentials, status } from '@grpc/grpc-js';
import { expect, onTestFinished, test } from 'vitest';
import { findCard, openTransport } from '../../../src/client/discovery.js';
import { isOverload } from '../../../src/client/failure.js';
import { collect } from '../../support/rpc.js';
import { cardAt, failureOf } from '../harness.js';

const task = (state, ...parts) => ({ task: { id: 't', status: { state }, artifacts: [{ artifactId: 'a', parts }] } });
const WORKING = task('TASK_STATE_WORKING');

/** Subscribes to a server that sends these events and then this error, and resolves to the failure. */
async function failureAfter(events, error?) {
  const server = new Server();
  onTestFinished(() => server.forceShutdown());
  server.addService(A2AService, {
    subscribeToTask(call) {
      for (const event of events) call.write(StreamResponse.fromJSON(event));
      if (error) call.emit('error', error);
      else call.end();
    },
  });
  const port = await promisify(server.bindAsync).call(server, '127.0.0.1:0', ServerCredentials.createInsecure());
  const card = await findCard(cardAt(`127.0.0.1:${port}`, { binding: 'GRPC' }), {});
  return failureOf(collect(openTransport(card, {}).subscribe('t')));
}

test.each(['INTERNAL', 'RESOURCE_EXHAUSTED'])("%s in mid-stream has the agent's words and a code", async (name) => {
  const error = await failureAfter([WORKING], { code: status[name], details: 'quota spent' });
  expect(error).toMatchObject({ kind: 'semantic', message: 'quota spent', code: -32603 });
});

test('a limit that refuses the request itself is transient', async () => {
  const error = await failureAfter([], { code: status.RESOURCE_EXHAUSTED, details: 'Slow down.' });
  expect(error).toMatchObject({ kind: 'transient', reason: 'RATE_LIMITED' });
});

test.each([
  ['RESOURCE_EXHAUSTED', true],
  ['UNAVAILABLE', true],
  ['DEADLINE_EXCEEDED', false],
  ['INTERNAL', false],
])('%s from the server slows the calls to it: %s', async (name, slows) => {
  expect(isOverload(await failureAfter([], { code: status[name], details: 'No.' }))).toBe(slows);
});

test.each([
  ['an unknown state', task('TASK_STATE_FINISHED'), 'unknown state'],
  ['a part with no content', task('TASK_STATE_COMPLETED', {}), 'has no content'],
  ['deep nesting', task('TASK_STATE_COMPLETED', { data: JSON.parse('['.repeat(520) + ']'.repeat(520)) }), '512 levels'],
])('%s is refused', async (_name, event, words) => {
  const error = await failureAfter([event]);
  expect(error).toMatchObject({ reason: 'INVALID_AGENT_RESPONSE', message: expect.stringContaining(words) });
});
