/** The limit on inline content is lowered to 6 MiB here, which is still more than gRPC's usual limit on a reply. */
import { connect, data, file } from 'baton-a2a';
import { expect, test, vi } from 'vitest';
import { inMemory, serving } from '../support/agents.js';
import { collect } from '../support/rpc.js';

const MIB = 2 ** 20;

vi.mock('../../src/protocol/limits.js', async (original) => {
  const { LIMITS } = await original();
  return { LIMITS: { ...LIMITS, inlineBytes: 6 * 2 ** 20 } };
});

const megabytes = (count) => 'x'.repeat(count * MIB);
const nested = (levels) => data(JSON.parse('['.repeat(levels) + ']'.repeat(levels)));

test.each([
  ['a result', () => megabytes(7)],
  ['a file, by its base64', () => file({ bytes: Buffer.alloc(5 * MIB) })],
  ['a question, which shows twice', (task) => task.ask(megabytes(4))],
  ['data that nests too deep', () => nested(520)],
])('%s is refused before it is stored', async (_name, run) => {
  const result = await inMemory(run).send('go');
  expect(result).toMatchObject({ state: 'failed', data: { code: 'content_too_large' } });
  expect(result.text).toContain('`save`');
  expect(JSON.stringify(result.task).length).toBeLessThan(10_000);
});

test('artifacts add up, and those that fit are kept', async () => {
  const { task, data: failure } = await inMemory(async (task) => {
    for (const name of ['a', 'b', 'c']) await task.artifact(name, megabytes(2.5));
  }).send('go');
  expect(failure.code).toBe('content_too_large');
  expect(task.artifacts.map(({ name }) => name)).toEqual(['a', 'b']);
});

test.each(['JSONRPC', 'HTTP+JSON'])('%s: a stream takes an event of over 4 MiB, with no polling', async (binding) => {
  const server = await serving({ reply: () => megabytes(5), run() {} });
  const events = await collect((await connect(server.url, { bindings: [binding] })).stream('go'));
  expect(events.map(({ message }) => message.parts[0].text.length)).toEqual([5 * MIB]);
});
