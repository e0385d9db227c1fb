/** Tasks on PostgreSQL beside the SDK's, what each costs the database, and how two nodes get on. */
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type * as Baton from '../../src/index.js';
import { send } from '../client.js';
import { BATON_POSTGRES, SDK_POSTGRES, withServer, type Running } from '../contenders.js';
import { figure, median, summary, type Effort, type Row } from '../scenario.js';
import { withPostgres, type Postgres } from '../services.js';
import { rates } from './tasks.js';

const TIMES_SDK = 5;
const MOST = { milliseconds: 25, idleQueries: 5 };
const TICKS = 60;
const IDLE_SECONDS = 10;

const TOTALS = `SELECT (SELECT count(*) FROM baton.tasks) AS tasks, pg_current_wal_lsn() - '0/0' AS wal,
  pg_current_xact_id()::text AS commits, sum(pg_total_relation_size(relid)) AS stored,
  sum(n_tup_ins + n_tup_upd + n_tup_del) AS writes FROM pg_stat_user_tables`;
type Total = 'tasks' | 'wal' | 'commits' | 'stored' | 'writes';

export function postgres(effort: Effort): Promise<Row[]> {
  return withPostgres(async (server) => [...(await throughput(server, effort)), ...(await twoNodes(server))]);
}

async function throughput(server: Postgres, effort: Effort): Promise<Row[]> {
  const db = await server.createDatabase();
  const measure = async (running: Running): Promise<[Record<Total, number>, number[]]> => [
    await server.numbers<Total>(db, TOTALS),
    await rates(running, effort),
  ];
  const [before, baton] = await withServer(BATON_POSTGRES, measure, { db });
  const sdkDb = await server.createDatabase();
  // A connection reports its statistics as it ends.
  const after = await server.numbers<Total>(db, TOTALS);
  const sdk = await withServer(SDK_POSTGRES, (running) => rates(running, effort), { db: sdkDb });

  const each = (name: Total): number => (after[name] - before[name]) / after.tasks;
  const lead = median(baton) / median(sdk);
  return [
    { measure: `One-artifact tasks, ${BATON_POSTGRES.name}`, result: summary(baton, 'a second') },
    { measure: `One-artifact tasks, ${SDK_POSTGRES.name}`, result: summary(sdk, 'a second') },
    {
      measure: `Baton against the ${SDK_POSTGRES.name}`,
      result: `${figure(lead, 1)} times`,
      target: { text: `at least ${TIMES_SDK}`, met: lead >= TIMES_SDK },
    },
    { measure: 'For each task: rows written', result: figure(each('writes'), 1) },
    { measure: 'For each task: commits, with those of NOTIFY', result: figure(each('commits'), 2) },
    { measure: 'For each task: write-ahead log', result: `${figure(each('wal'))} bytes` },
    { measure: 'For each task: tables and indexes', result: `${figure(each('stored'))} bytes` },
  ];
}

async function twoNodes(server: Postgres): Promise<Row[]> {
  const db = await server.createDatabase();
  const transactions = async (): Promise<number> =>
    (
      await server.numbers<'count'>(
        db,
        'SELECT xact_commit AS count FROM pg_stat_database WHERE datname = current_database()',
      )
    ).count;
  return withServer(
    BATON_POSTGRES,
    async (first) => {
      // Statistics lag by a beat or two, so the start must be out of them.
      await delay(4000);
      const before = await transactions();
      await delay(IDLE_SECONDS * 1000);
      const idle = ((await transactions()) - before) / IDLE_SECONDS;
      const delays = await withServer(BATON_POSTGRES, (second) => eventDelays(first, second), { db });
      return [
        {
          measure: 'From an emit to a follower on another node',
          result: summary(delays, 'ms'),
          target: { text: `under ${MOST.milliseconds} ms`, met: median(delays) < MOST.milliseconds },
        },
        {
          measure: 'Queries of an idle node',
          result: `${figure(idle, 1)} a second`,
          target: { text: `at most ${MOST.idleQueries}`, met: idle <= MOST.idleQueries },
        },
      ];
    },
    { db },
  );
}

async function eventDelays(runner: Running, other: Running): Promise<number[]> {
  const { connect } = (await import(join(import.meta.dirname, '../../dist/index.js'))) as typeof Baton;
  const client = await connect(other.url);
  const { id } = await send(runner.url, `tick ${TICKS}`, { returnImmediately: true });
  const delays: number[] = [];
  for await (const event of client.follow(id)) {
    const time = 'artifactUpdate' in event && Number(event.artifactUpdate.artifact.parts[0]?.text);
    if (time) delays.push(Date.now() - time);
  }
  if (delays.length < TICKS / 2) throw new Error(`Only ${delays.length} of ${TICKS} events came one by one.`);
  return delays;
}
