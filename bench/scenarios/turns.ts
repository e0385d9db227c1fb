/** What a claim costs as the owners grow in number, and whether one owner's backlog holds up another's task. */
import { join } from 'node:path';
import type { Store, TaskRecord } from '../../src/store/contract.js';
import { openStore } from '../../src/store/index.js';
import { digest, newId } from '../../src/util/ids.js';
import { ratioRow, row, scaledCount } from '../rows.js';
import { interleaved, repeat, timeOf, type BenchOptions, type Row } from '../scenario.js';
import { withFolder } from '../server-processes.js';
import { withPostgres } from '../services.js';

const OWNERS = 10_000;
const BACKLOG = 100_000;
const CLAIMS = 30;
const CLAIM_SIZE = 10;
const LOAD_BATCH = 1000;
const DAY_MS = 86_400_000;

export async function turns(benchOptions: BenchOptions): Promise<Row[]> {
  return [
    ...(await withFolder((folder) => compare('SQLite', join(folder, 'tasks.db'), benchOptions))),
    ...(await withPostgres(async (server) => compare('PostgreSQL', await server.createDatabase(), benchOptions))),
  ];
}

/** Each case is an agent of its own, in one store. */
async function compare(name: string, db: string, benchOptions: BenchOptions): Promise<Row[]> {
  const { rounds } = benchOptions;
  const [owners, backlog] = [scaledCount(OWNERS, benchOptions), scaledCount(BACKLOG, benchOptions)];
  const store = await openStore(db);
  try {
    // One more round warms up.
    const claimed = (rounds + 1) * CLAIMS * CLAIM_SIZE;
    await load(claimed, (n) => add(store, 'few', `owner-${n % 10}`));
    await load(Math.max(claimed, owners.count), (n) => add(store, 'many', `owner-${n % owners.count}`));
    await load(claimed, (n) => add(store, 'asleep', `owner-${n % 10}`));
    await load(owners.count, (n) => addSleeper(store, 'asleep', `owner-${n}`));
    await load(backlog.count, () => add(store, 'backlog', 'busy'));

    const cases = { few: claimer(store, 'few'), many: claimer(store, 'many'), asleep: claimer(store, 'asleep') };
    const times = await interleaved(
      rounds,
      cases,
      async (claim) => (await timeOf(() => repeat(CLAIMS, () => claim(CLAIM_SIZE)))) / CLAIMS,
    );

    const claim = claimer(store, 'backlog');
    const passed = await repeat(rounds, async () => {
      await claim(1);
      const { id } = await add(store, 'backlog', 'other');
      let before = 0;
      while ((await claim(1))[0]?.id !== id) before++;
      return before;
    });
    const goal = { under: 1.5 };
    return [
      row(`A claim of ${CLAIM_SIZE} tasks on ${name}, with 10 owners`, times.few, 'ms', { decimals: 1 }),
      ratioRow(`The same on ${name} with ${owners.text} owners`, times.many, times.few, goal),
      ratioRow(`The same on ${name} beside ${owners.text} owners whose tasks sleep`, times.asleep, times.few, goal),
      row(`Of one caller's ${backlog.text} on ${name}, claimed before another's task`, passed, 'tasks', {
        goal: { under: 1 },
      }),
    ];
  } finally {
    await store.close();
  }
}

/** Looks ahead and then claims, as a node does. */
function claimer(store: Store, agent: string): (limit: number) => Promise<TaskRecord[]> {
  let after: TaskRecord | undefined;
  return async (limit) => {
    const request = { node: 'bench', agents: [agent], poison: true, after, limit };
    await store.upcoming(request);
    const tasks = await store.claim(request);
    if (tasks.length !== limit) throw new Error(`A claim gave ${tasks.length} tasks, and not ${limit}.`);
    after = tasks.at(-1);
    return tasks;
  };
}

async function load(count: number, addOne: (index: number) => Promise<unknown>): Promise<void> {
  for (let from = 0; from < count; from += LOAD_BATCH)
    await Promise.all(Array.from({ length: Math.min(LOAD_BATCH, count - from) }, (_, n) => addOne(from + n)));
}

async function add(store: Store, agent: string, owner: string, node: string | null = null): Promise<TaskRecord> {
  const id = newId();
  const created = await store.create({
    id,
    agent,
    owner,
    node,
    contextId: id,
    correlationId: id,
    deadline: null,
    messageKey: digest(id),
    entry: {
      type: 'accepted',
      message: { messageId: id, role: 'ROLE_USER', parts: [{ text: 'go' }] },
      caller: { id: owner },
    },
  });
  if (!('task' in created)) throw new Error('A new message was taken for a repeat.');
  return created.task;
}

async function addSleeper(store: Store, agent: string, owner: string): Promise<void> {
  const { id, epoch, seq } = await add(store, agent, owner, 'bench');
  await store.write(id, { kind: 'release', epoch, after: seq, dueAt: Date.now() + DAY_MS, why: 'parked' });
}
