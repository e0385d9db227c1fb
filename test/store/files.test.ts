/** Saved files on real servers: a crash in the middle of one, and one that is too large for `read`. */
import { createHash } from 'node:crypto';
import { describe, expect, onTestFinished } from 'vitest';
import { openStore } from '../../src/store/index.js';
import { serving } from '../support/agents.js';
import { POSTGRES, postgresForSuite } from '../support/postgres.js';
import { test } from '../support/process.js';
import { requires } from '../support/requires.js';
import { call, userMessage } from '../support/rpc.js';

const MEBIBYTES = 65;
const AGENT = `
async function* content() {
  for (let n = 0; n < ${MEBIBYTES}; n++) {
    if (n === 2 && process.env.CRASH) process.kill(process.pid, 'SIGKILL');
    yield Buffer.alloc(2 ** 20, n);
  }
}
export default {
  name: 'subject',
  description: 'Saves two files, and hands the large one to the agent that its message names.',
  async run(task) {
    await task.artifact('small', await task.step('small', ({ save }) => save(Buffer.from('small'))));
    return (await task.call(task.text, await task.step('large', ({ save }) => save(content())))).text;
  },
};`;

async function hashOf(chunks) {
  const hash = createHash('sha256');
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest('hex');
}

describe('on SQLite', () => suite((workspace) => workspace.path('my.db'), ''));
requires(POSTGRES)('on PostgreSQL', () => {
  const postgres = postgresForSuite();
  suite(() => postgres.createDatabase(), 'baton.');
});

function suite(emptyDb, schema) {
  test('half a file goes after a crash, and another server streams the whole one in', async ({ workspace }) => {
    workspace.write('agent.mjs', AGENT);
    workspace.write('baton.yaml', 'claimLife: 2s');
    const db = await emptyDb(workspace);
    const reader = await serving((task) => task.step('hash', ({ readStream }) => hashOf(readStream(task.files[0]))));
    const doomed = await workspace.serve(['agent.mjs', '--db', db], { CRASH: '1' });
    const message = userMessage(reader.url);
    await expect(call(doomed.url, 'SendMessage', { message })).rejects.toThrow();
    const store = await openStore(db);
    onTestFinished(() => store.close());
    const stored = async () =>
      (await store.dialect.rows(`SELECT sum(length(bytes)) AS bytes FROM ${schema}file_pieces`))[0].bytes;
    // The piece that was being filled is lost with the process.
    const { pieceBytes } = store.files;
    expect(await stored()).toBe('small'.length + Math.floor((2 * 2 ** 20) / pieceBytes) * pieceBytes);

    const server = await workspace.serve(['agent.mjs', '--db', db]);
    const [small, result] = (await call(server.url, 'SendMessage', { message })).task.artifacts;
    const expected = await hashOf(Array.from({ length: MEBIBYTES }, (_, n) => Buffer.alloc(2 ** 20, n)));
    expect(result.parts).toEqual([{ text: expected }]);
    const { pathname } = new URL(small.parts[0].url);
    expect(await (await fetch(new URL(pathname, server.url))).text()).toBe('small');
    await expect.poll(stored).toBe('small'.length + MEBIBYTES * 2 ** 20);
  });
}
