import { runInNewContext } from 'node:vm';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { inMemory, serving } from '../support/agents.js';

beforeEach(() => void vi.spyOn(process, 'emitWarning').mockImplementation(() => undefined));

/** Runs one step that returns this value. Each warning is cut down to the path, what was there and what it became. */
async function returning(value) {
  let result;
  const agent = inMemory(async (task) => void (result = await task.step('load', () => value)));
  const { state, error } = await agent.send('go');
  const changes = agent.warnings.map((each) =>
    /^In the step "load", (.+) is (.+), which becomes (.+) because/.exec(each).slice(1).join(' | '),
  );
  return { result, changes, state, error };
}

class Order {
  id = 1;
  total() {
    return this.id;
  }
}
class Row {
  constructor(fields) {
    Object.assign(this, fields);
  }
}
class Rows extends Array {
  first() {
    return this[0];
  }
}
const nest = (depth, leaf) => Array.from({ length: depth }).reduce((inner) => ({ a: inner }), leaf);

describe('a result that JSON changes', () => {
  it.each([
    [new Date(0), 'result | a Date | a string'],
    [new Date(NaN), 'result | a Date | null'],
    [{ byId: new Map([[1, 2]]) }, 'result.byId | a Map | an empty object'],
    [[new Set([1])], 'result[0] | a Set | an empty object'],
    [new Response('x'), 'result | a Response | an empty object'],
    [{ 'the total': NaN }, 'result["the total"] | NaN | null'],
    [-Infinity, 'result | -Infinity | null'],
    [Buffer.from('x'), 'result | a Buffer | a plain object with no methods'],
    [new Uint8Array(1), 'result | a Uint8Array | a plain object with no methods'],
    [/x/, 'result | a RegExp | an empty object'],
    [{ error: new Error('x') }, 'result.error | an Error | an empty object'],
    [{ later: Promise.resolve() }, 'result.later | a Promise | an empty object'],
    [new URL('https://example.com'), 'result | a URL | a string'],
    [new Order(), 'result | an Order | a plain object with no methods'],
    [new Row({ at: new Date(0) }), 'result.at | a Date | a string'],
    [Rows.of(1), 'result | a Rows | a plain array'],
    [Object.create({ size: 1 }), 'result | an object with inherited members | an empty object'],
    [{ toJSON: () => 1 }, 'result | an object with a toJSON method | a number'],
    [Object(1), 'result | a Number | a number'],
    [[1, undefined], 'result[1] | undefined | null'],
    [new Array(1), 'result[0] | undefined | null'],
    [[() => 1], 'result[0] | a function | null'],
    [{ toString: () => '' }, 'result.toString | a function | undefined'],
    [Symbol('x'), 'result | a symbol | undefined'],
    [Object.assign([1], { count: 1 }), 'result.count | a number | undefined'],
    [runInNewContext('({ at: new Date(0) })'), 'result.at | a Date | a string'],
    [nest(1000, NaN), 'result.a.a.a.a.a.a.a.a….a.a.a.a.a.a.a.a | NaN | null'],
  ])('is named, and is given to the code as JSON makes it: case %#', async (value, change) => {
    const { result, changes } = await returning(value);
    expect(changes).toEqual([change]);
    expect(JSON.stringify(result)).toBe(JSON.stringify(value));
  });

  it('is reported once for all the items of a list, and hides no later change', async () => {
    const rows = Array.from({ length: 5000 }, (_, index) => ({ at: index < 2 ? null : new Date(0) }));
    expect((await returning({ rows, total: NaN })).changes).toEqual([
      'result.rows[2].at | a Date | a string',
      'result.total | NaN | null',
    ]);
  });

  it('gets at most ten warnings', async () => {
    const byName = Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`key${index}`, NaN]));
    expect((await returning(byName)).changes).toHaveLength(10);
  });
});

describe('plain data', () => {
  it.each([
    [undefined],
    [null],
    [-0],
    [{ text: 'x', list: [1, [true, null], { optional: undefined }] }],
    [JSON.parse('{ "__proto__": { "a": 1 }, "constructor": "x", "toJSON": "y" }')],
    [Object.assign(Object.create(null), { a: [1] })],
    [new Row({ id: 1 })],
    [{ id: 1, [Symbol('hidden')]: new Map() }],
    [runInNewContext('({ list: [{}] })')],
  ])('gets no warning: case %#', async (value) => {
    expect(await returning(value)).toMatchObject({ changes: [], state: 'completed' });
  });
});

describe('the search for changes', () => {
  it('runs no getter or toJSON a second time', async () => {
    const [get, toJSON] = [vi.fn(() => 1), vi.fn(() => 2)];
    const { result } = await returning(Object.defineProperty({ b: { toJSON } }, 'a', { get, enumerable: true }));
    expect(result).toEqual({ a: 1, b: 2 });
    expect([get.mock.calls.length, toJSON.mock.calls.length]).toEqual([1, 1]);
  });

  it('does not fail a step whose result cannot be inspected', async () => {
    const getPrototypeOf = () => expect.fail('Not allowed.');
    expect((await returning({ inner: new Proxy({ a: 1 }, { getPrototypeOf }) })).result).toEqual({ inner: { a: 1 } });
  });

  it('leaves a cycle, a getter that throws and endless nesting to fail the step', async () => {
    const cycle = { at: new Date(), self: {} };
    cycle.self = cycle;
    const throwing = Object.defineProperty({}, 'a', { get: () => expect.fail('Broken.'), enumerable: true });
    const endless = () => Object.defineProperty({}, 'a', { get: endless, enumerable: true });
    for (const value of [cycle, throwing, endless()]) {
      const { error, changes } = await returning(value);
      expect([error.message, changes]).toEqual(['The step "load" returned a value that is not JSON.', []]);
    }
  });
});

describe("a server's log", () => {
  const warningsOf = (server) => server.logged.filter(({ level }) => level === 'warn');

  it('has one warning for each step and path, without the value', async () => {
    const server = await serving(async (task) => {
      const secrets = [...Array.from(task.text, () => null), new Set(['hunter2'])];
      for (const name of ['first', 'second', 'first']) await task.step(name, () => ({ secrets }));
    });
    for (const text of ['a', 'ab']) await server.send(text);
    expect(warningsOf(server)).toMatchObject([
      { agent: 'subject', step: 'first', path: 'result.secrets[1]' },
      { agent: 'subject', step: 'second', path: 'result.secrets[1]' },
    ]);
    expect(JSON.stringify(server.logged)).not.toContain('hunter2');
  });

  it('stops warning of an agent whose step names never repeat, and says so', async () => {
    const server = await serving(async (task) => {
      await Promise.all(Array.from({ length: 1100 }, (_, index) => task.step(`item ${index}`, () => NaN)));
    });
    await server.send('go');
    expect(warningsOf(server)).toHaveLength(1000);
    expect(warningsOf(server).at(-1).message).toContain('No more of these are logged');
  });
});
