/** What a workflow adds to the calls that it makes. It is served in this process, beside the client that it is held against. */
import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type * as Baton from '../../src/index.js';
import { BATON, scratchFolder, withServer } from '../contenders.js';
import { figure, median, repeat, summary, type Effort, type Row } from '../scenario.js';

const STEPS = 200;
const ITEMS = { few: 500, many: 5000 };
const MOST = { addedMilliseconds: 5, ratio: 12 };

export function workflows({ rounds }: Effort): Promise<Row[]> {
  return withServer(BATON, async ({ url }) => {
    const { connect, loadAgent, serve } = (await import(
      join(import.meta.dirname, '../../dist/index.js')
    )) as typeof Baton;
    const folder = scratchFolder();
    const load = (name: string, steps: object[]): Promise<Baton.Agent> => {
      const workers = [{ name: 'echo', capabilities: ['echo'], a2a: { endpoint: url } }];
      writeFileSync(join(folder, `${name}.yaml`), JSON.stringify({ name, workers, steps }));
      return loadAgent(join(folder, `${name}.yaml`));
    };
    const echo = (word: string): object => ({ capability: 'echo', input: `echo {% ${word} %}` });
    const agents = [
      await load('chain', Array<object>(STEPS).fill(echo('input.text'))),
      await load('each', [{ forEach: '{% [1..input.data] %}', steps: [echo('item')] }]),
    ];
    const server = await serve({ agents, port: 0, db: join(folder, 'workflows.db') });
    try {
      const worker = await connect(url);
      const chain = await connect(`${server.url}/agents/chain`);
      const each = await connect(`${server.url}/agents/each`);

      const pair = async (): Promise<{ direct: number; step: number }> => {
        const word = randomUUID();
        const direct = await repeat(STEPS, () =>
          timed(() => worker.stream(`echo ${word}`).result(), 'text', `heard ${word}`),
        );
        const whole = await timed(() => chain.send(word), 'text', `heard ${word}`);
        return { direct: direct.reduce((sum, time) => sum + time) / STEPS, step: whole / STEPS };
      };
      const over = (count: number): Promise<number> =>
        timed(
          () => each.send(count),
          'data',
          Array.from({ length: count }, (_, index) => `heard ${index + 1}`),
        );

      await pair();
      const pairs = await repeat(rounds, pair);
      await over(ITEMS.many);
      const sizes = await repeat(rounds, async () => ({ few: await over(ITEMS.few), many: await over(ITEMS.many) }));
      return rowsOf(pairs, sizes);
    } finally {
      await server.close();
      rmSync(folder, { recursive: true });
    }
  });
}

function rowsOf(pairs: { direct: number; step: number }[], sizes: (typeof ITEMS)[]): Row[] {
  const added = pairs.map(({ direct, step }) => step - direct);
  const [few, many] = [sizes.map((size) => size.few), sizes.map((size) => size.many)];
  const ratio = median(many) / median(few);
  return [
    {
      measure: 'A direct call to a local A2A server',
      result: summary(
        pairs.map(({ direct }) => direct),
        'ms',
        1,
      ),
    },
    {
      measure: 'What a workflow step adds to it',
      result: summary(added, 'ms', 1),
      target: { text: `under ${MOST.addedMilliseconds} ms`, met: median(added) < MOST.addedMilliseconds },
    },
    { measure: `\`forEach\` over ${figure(ITEMS.few)} items`, result: summary(few, 'ms') },
    { measure: `\`forEach\` over ${figure(ITEMS.many)} items`, result: summary(many, 'ms') },
    {
      measure: `${figure(ITEMS.many)} items against ${figure(ITEMS.few)}`,
      result: `${figure(ratio, 1)} times as long`,
      target: { text: `at most ${MOST.ratio}`, met: ratio <= MOST.ratio },
    },
  ];
}

async function timed(send: () => Promise<Baton.Reply>, field: 'text' | 'data', expected: unknown): Promise<number> {
  const start = performance.now();
  const reply = await send();
  const elapsed = performance.now() - start;
  if (!isDeepStrictEqual(reply[field], expected)) throw new Error(`The answer is wrong: ${reply.text.slice(0, 200)}`);
  return elapsed;
}
