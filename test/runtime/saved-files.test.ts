import { randomBytes } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { PassThrough, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { describe, expect, test, vi } from 'vitest';
import { collectFiles } from '../../src/runtime/files/collector.js';
import { prune } from '../../src/runtime/retention.js';
import { agentOf, latch } from '../support/agents.js';
import { deployed, effects } from './deployment.js';

/** More than one piece, and no whole number of them. */
const BYTES = randomBytes(1_200_000);

const saving = (source, options?, stepOptions?) => (task) =>
  task.step('save', ({ save }) => save(source(), options), stepOptions);
const partOf = async (world, id) => (await world.get(id)).files[0];
const failureOf = async (world, id) => (await world.store.read(id, { types: ['result'] }))[0].entry.error.message;
const rows = ({ store: { dialect } }, table) => {
  const name = dialect.table('files', 'files_of_task').startsWith('baton.') ? `baton.${table}` : table;
  return dialect.rows(`SELECT ${table === 'files' ? 'state' : 'start'} FROM ${name}`);
};
const states = async (world) => (await rows(world, 'files')).map(({ state }) => state);
const untilPieces = (world) => expect.poll(() => rows(world, 'file_pieces')).not.toEqual([]);

async function holds(world, { url }, bytes = BYTES) {
  const file = await world.node.services.files.open(url);
  return file !== undefined && (await buffer(file.read())).equals(bytes);
}

async function expectNothingLeft(world) {
  await collectFiles(world.store);
  expect([await states(world), await rows(world, 'file_pieces')]).toEqual([[], []]);
}

/** Each gives `BYTES` and then waits for ever. */
const STALLING = {
  'a Node stream': (closed) => {
    const stream = new PassThrough().on('close', closed);
    stream.write(BYTES);
    return stream;
  },
  'a web stream': (closed) => new ReadableStream({ start: (stream) => stream.enqueue(BYTES), cancel: closed }),
  'an iterator': (closed) => {
    const chunks = [BYTES];
    const next = async () => (chunks.length > 0 ? { value: chunks.pop() } : latch().opened);
    return { [Symbol.asyncIterator]: () => ({ next, return: async () => (closed(), { done: true }) }) };
  },
};

describe('save', () => {
  test('takes bytes, Blobs and streams, and names their type', async () => {
    const unknown = { mediaType: 'application/octet-stream' };
    async function* oneBufferFilledAgain() {
      const chunk = Buffer.alloc(100_000);
      for (let start = 0; start < BYTES.length; start += chunk.length) yield (BYTES.copy(chunk, 0, start), chunk);
    }
    const cases = [
      [BYTES, { filename: 'a.csv' }, { mediaType: 'text/csv', filename: 'a.csv' }],
      [new Uint8Array(BYTES).buffer, {}, unknown],
      [new Blob([BYTES], { type: 'audio/wav' }), {}, { mediaType: 'audio/wav' }],
      [new File([BYTES], 'résumé.pdf'), {}, { mediaType: 'application/pdf', filename: 'résumé.pdf' }],
      [Readable.from([BYTES.subarray(0, 7), BYTES.subarray(7)]), { mediaType: 'a/b' }, { mediaType: 'a/b' }],
      [new Response(BYTES).body, { metadata: { n: 1 } }, { ...unknown, metadata: { n: 1 } }],
      [oneBufferFilledAgain(), {}, unknown],
      [Readable.from(['ü', 'x']), {}, unknown, Buffer.from('üx')],
      [new Uint8Array(), {}, unknown, Buffer.alloc(0)],
    ];
    const world = await deployed((task) => saving(() => cases[task.text][0], cases[task.text][1])(task));
    for (const [index, [, , expected, bytes]] of cases.entries()) {
      const part = await partOf(world, await world.send(String(index)));
      expect(part).toEqual({ url: expect.stringMatching(/^http:\/\/one\.test\/files\//), ...expected });
      expect(await holds(world, part, bytes)).toBe(true);
    }
  });

  test('gives content for an artifact, a question and a call, with the same URL after a replay', async () => {
    const source = vi.fn(() => BYTES);
    const callee = agentOf({
      name: 'callee',
      run: (task) => task.step('read', async ({ readStream }) => BYTES.equals(await buffer(readStream(task.files[0])))),
    });
    const definition = async (task) => {
      const saved = await saving(source)(task);
      await task.artifact('draft', saved);
      await task.ask(saved);
      return (await task.call(callee, saved)).data && saved;
    };
    const world = await deployed(definition);
    const id = await world.send();
    const asked = (await world.get(id)).task.status.message.parts[0];
    await world.deploy(definition);
    await world.answer(id, 'yes');
    expect((await world.get(id)).task.artifacts.map(({ parts }) => parts)).toEqual([[asked], [asked]]);
    expect([await holds(world, asked), source.mock.calls.length]).toEqual([true, 1]);
  });

  test('stores the whole file before the result of its step', async () => {
    const world = await deployed(saving(() => BYTES));
    const [write, whole] = [world.node.services.feed.write.bind(world.node.services.feed), []];
    vi.spyOn(world.node.services.feed, 'write').mockImplementation(async (id, change, ...rest) => {
      for (const file of change.entries?.flatMap((entry) => entry.files ?? []) ?? [])
        whole.push(await buffer(world.node.services.files.read(await world.store.files.find(file))));
      return write(id, change, ...rest);
    });
    const id = await world.submit();
    await expect.poll(async () => (await world.get(id)).state).toBe('completed');
    expect(whole.map((bytes) => bytes.equals(BYTES))).toEqual([true]);
  });

  test('fails its step for a source that fails, has been read or is none', async () => {
    async function* breaking() {
      yield BYTES;
      throw new Error('The camera broke.');
    }
    const used = Readable.from([BYTES]);
    await buffer(used);
    const cases = [
      [() => Readable.from(breaking()), 'The camera broke.'],
      [() => ReadableStream.from(breaking()), 'The camera broke.'],
      [() => createReadStream(`${import.meta.filename}.missing`), 'ENOENT'],
      [() => new PassThrough().destroy(new Error('Failed at once.')), 'Failed at once.'],
      [() => used, 'read already'],
      [() => Readable.from([{}]), 'bytes or text'],
      [() => 'report.pdf', 'createReadStream'],
    ];
    const world = await deployed((task) => saving(cases[task.text][0])(task));
    for (const [index, [, message]] of cases.entries())
      expect(await failureOf(world, await world.send(String(index)))).toContain(message);
    await expectNothingLeft(world);
  });

  test('refuses a known size past the limit before it stores anything, and with no retry', async () => {
    const source = vi.fn(() => new Blob([BYTES]));
    const world = await deployed(() => 'idle');
    world.files = { maxMegabytes: 1 };
    await world.deploy(saving(source, {}, { retry: { attempts: 3 } }));
    expect(await failureOf(world, await world.send())).toBe('A file is larger than the limit of 1 MiB.');
    expect([await states(world), source.mock.calls.length]).toEqual([[], 1]);
  });

  test.each(Object.keys(STALLING))('closes %s, and leaves nothing, however its attempt ends', async (kind) => {
    const closed = vi.fn();
    const source = () => (closed.mockClear(), STALLING[kind])(closed);
    const ways = {
      refused: saving(source, { mediaType: 'no type' }),
      slow: saving(source, {}, { timeout: 50 }),
      plain: saving(source),
    };
    const definition = (task) => ways[task.text](task);
    const world = await deployed(definition);
    async function expectClosed() {
      await expect.poll(() => closed.mock.calls.length).toBeGreaterThan(0);
      await world.idle();
      await expectNothingLeft(world);
    }
    expect(await failureOf(world, await world.send('refused'))).toContain('mediaType');
    await expectClosed();
    expect(await failureOf(world, await world.send('slow'))).toContain('took longer');
    await expectClosed();

    const id = await world.submit('plain');
    await untilPieces(world);
    await collectFiles(world.store);
    expect(await states(world)).toEqual(['pending']);
    await world.cancel(id);
    await expectClosed();

    world.files = { maxMegabytes: 1 };
    await world.deploy(definition);
    expect(await failureOf(world, await world.send('plain'))).toContain('limit of 1 MiB');
    await expectClosed();
  });
});

describe('a saved file', () => {
  test('goes if its attempt then fails', async () => {
    const parts = [];
    const body = async ({ save, attempt }) => {
      parts.push(await save(BYTES));
      if (attempt === 1) throw new Error('Not yet.');
      return parts[1];
    };
    const world = await deployed((task) => task.step('save', body, { retry: { attempts: 2 } }));
    const id = await world.send();
    await world.after('1h');
    await collectFiles(world.store);
    expect([await states(world), await holds(world, await partOf(world, id))]).toEqual([['kept'], true]);
  });

  test('stays if its result was committed, though its node did not live to say so', async () => {
    const world = await deployed(saving(() => BYTES));
    vi.spyOn(world.store.files, 'keep').mockResolvedValueOnce();
    const id = await world.send();
    await collectFiles(world.store);
    expect([await states(world), await holds(world, await partOf(world, id))]).toEqual([['kept'], true]);
  });

  test('has no pieces left when its row goes, though two collectors work on it', async () => {
    const world = await deployed(saving(() => Buffer.alloc(BYTES.length * 8)));
    await world.store.erase([await world.send()]);
    const { files } = world.store;
    const [remove, left] = [files.remove.bind(files), []];
    vi.spyOn(files, 'remove').mockImplementation(async (id) => {
      left.push(...(await rows(world, 'file_pieces')));
      return remove(id);
    });
    await Promise.all([collectFiles(world.store), collectFiles(world.store)]);
    expect([left, await states(world)]).toEqual([[], []]);
  });

  test('outlasts its task in a retry that keeps its step, and goes when that is pruned', async () => {
    const work = effects('ship');
    const world = await deployed(async (task) => {
      const saved = await saving(() => BYTES)(task);
      await work.step(task, 'ship');
      await task.ask(saved);
      return saved;
    });
    const pruneAll = () => prune(world.store, { before: world.clock.now() + 1 });
    const failed = await world.send();
    work.broken.clear();
    const retry = await world.retry(failed);
    await world.after('1h');
    await world.answer(retry, 'yes');
    expect(await prune(world.store, { before: world.clock.now() - 1 })).toBe(1);
    expect(await holds(world, await partOf(world, retry))).toBe(true);
    expect(await pruneAll()).toBe(1);
    expect([await states(world), await rows(world, 'file_pieces')]).toEqual([[], []]);
  });
});
