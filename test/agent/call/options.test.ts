import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { agentOf, inMemory, serving } from '../../support/agents.js';
import { mutualTls, openssl } from '../../support/certificates.js';
import { requires } from '../../support/requires.js';
import { call } from '../../support/rpc.js';
import { scriptedAgent } from '../../support/scripted-agent.js';

const mirror = {
  name: 'mirror',
  run: ({ contextId, metadata, extensions }) => ({ contextId, metadata, extensions }),
};

describe.each([false, true])('replay after every operation: %s', (replay) => {
  test.each(['local', 'remote'])('a %s agent gets the context, metadata and extensions', async (where) => {
    const callee = where === 'local' ? agentOf(mirror) : (await serving(mirror)).url;
    const metadata = { locale: 'de', batonCallDepth: 0, correlationId: 'forged' };
    const options = { contextId: 'chat', metadata, extensions: ['urn:a'] };
    const parent = inMemory(async (task) => (await task.call(callee, 'go', options)).data, { replay });
    const { data, task } = await parent.send('go');
    expect(data).toEqual({
      contextId: 'chat',
      metadata: { locale: 'de', batonCallDepth: 1, correlationId: task.id },
      // A server ignores an extension that its card does not declare.
      extensions: where === 'local' ? ['urn:a'] : [],
    });
  });

  test('calls with one contextId make one conversation', async () => {
    const recall = agentOf({
      name: 'recall',
      run: async (task) => `${(await task.conversation()).length} turns before`,
    });
    const parent = inMemory(
      async (task) => {
        await task.call(recall, 'one', { contextId: 'a' });
        await task.call(recall, 'two', { contextId: 'b' });
        return (await task.call(recall, 'three', { contextId: 'a' })).text;
      },
      { replay },
    );
    expect((await parent.send('go')).text).toBe('2 turns before');
  });
});

test('calls to one address each send their own headers', async () => {
  const peer = await scriptedAgent((task) => task.complete('done'));
  await inMemory(async (task) => {
    for (const headers of [{ 'X-Team': 'a' }, { 'X-Team': 'b' }, undefined])
      await task.call(peer.url, 'go', { headers });
  }).send('go');
  expect(peer.sends().map(({ headers }) => headers['x-team'])).toEqual(['a', 'b', undefined]);
});

test('an answer activates the extensions too', async () => {
  const peer = await scriptedAgent((task, { taskId }) => task.status(taskId ? 'COMPLETED' : 'INPUT_REQUIRED', 'Well?'));
  await inMemory((task) => task.call(peer.url, 'go', { extensions: ['urn:a'], onQuestion: () => 'yes' })).send('go');
  expect(peer.sends().map(({ headers }) => headers['a2a-extensions'])).toEqual(['urn:a', 'urn:a']);
});

requires(openssl)('tls', () => {
  test("a cancel after a restart has the call's headers and certificate", async () => {
    vi.stubEnv('TEAM_KEY', 'open-sesame');
    onTestFinished(() => void vi.unstubAllEnvs());
    const tls = mutualTls();
    const peer = await scriptedAgent((task) => task.status('WORKING', 'busy'), { tls: tls.server });
    const options = { tls: tls.client, headers: { 'X-Key': { env: 'TEAM_KEY' } }, relay: true };
    const run = (task) => task.call(peer.url, 'go', options);
    const first = await serving(run);
    const id = await first.start('go');
    await expect.poll(async () => (await first.get(id)).status.message?.parts).toEqual([{ text: 'busy' }]);
    await first.close();

    const second = await serving(run, { db: first.db });
    await call(second.url, 'CancelTask', { id });
    await expect.poll(() => peer.tasks.map(({ state }) => state)).toEqual(['CANCELED']);
    expect(new Set(peer.requests.map(({ headers }) => headers['x-key']))).toEqual(new Set(['open-sesame']));
  });

  test('without it, a private certificate is refused', async () => {
    const peer = await scriptedAgent(undefined, { tls: mutualTls().server });
    const { error } = await inMemory((task) => task.call(peer.url, 'go', { retry: { attempts: 1 } })).send('go');
    expect(error.message).toMatch(/certificate/i);
  });
});

test.each([
  [{ contextId: '' }, 'contextId must be a string that is not empty'],
  [{ contextId: 7 }, 'contextId must be a string'],
  [{ metadata: ['a'] }, 'metadata must be an object'],
  [{ extensions: 'urn:a' }, 'extensions must be an array of URIs'],
  [{ extensions: ['urn:a\nb'] }, 'extensions must be an array of URIs'],
  [{ headers: 'X-Team: a' }, 'headers must be an object'],
  [{ headers: { 'X Team': 'a' } }, 'The header "x team" must have a plain'],
  [{ headers: { 'X-Team': 7 } }, 'headers must be an object'],
  [{ headers: { 'X-Team': 'a\nb' } }, 'headers.X-Team must be one line of printable ASCII'],
  [{ headers: { 'X-Team': { env: 'NO_SUCH_KEY' } } }, 'The variable NO_SUCH_KEY is not set'],
  [{ tls: true }, 'tls must be an object whose ca, cert and key are PEM text'],
  [{ tls: { ca: './ca.pem' } }, 'tls must be an object whose ca, cert and key are PEM text'],
  [{ idleTimeout: 'soon' }, 'idleTimeout must be'],
  [{ idleTimeout: 0 }, 'idleTimeout must be longer than 0'],
  [{ onLost: 'retry' }, "onLost must be 'fail' or 'resend'"],
  [{ relay: 'yes' }, 'relay must be true or false'],
])('%j is refused, and nothing is sent', async (options, message) => {
  const peer = await scriptedAgent((task) => task.complete('done'));
  const { error } = await inMemory((task) => task.call(peer.url, 'go', options)).send('go');
  expect(error?.message).toContain(message);
  expect(peer.requests).toEqual([]);
});
