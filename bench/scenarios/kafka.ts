/** What publishing every event costs: a node on PostgreSQL with Kafka, in turns with one without. */
import { setTimeout as delay } from 'node:timers/promises';
import { Admin, Consumer } from '@platformatic/kafka';
import { BATON_POSTGRES, withServer, type Running } from '../contenders.js';
import { figure, median, repeat, summary, type Effort, type Row } from '../scenario.js';
import { withKafka, withPostgres } from '../services.js';
import { echoesPerSecond } from '../wrk.js';

const TOPIC = 'a2a.task.events';
const SHARE = 0.7;
/** Submitted, working, the artifact and completed. */
const EVENTS_OF_A_TASK = 4;
const DRAIN_PATIENCE = 60_000;

export function kafka({ rounds, seconds }: Effort): Promise<Row[]> {
  return withPostgres((postgres) =>
    withKafka(async (brokers) => {
      const client = { clientId: 'bench', bootstrapBrokers: [brokers] };
      const admin = new Admin(client);
      await admin.createTopics({ topics: [TOPIC], partitions: 3, replicas: 1 });
      await admin.close();
      const [plainDb, db] = [await postgres.createDatabase(), await postgres.createDatabase()];

      async function drain(): Promise<number> {
        const start = performance.now();
        while ((await postgres.numbers<'owed'>(db, 'SELECT count(*) AS owed FROM baton.cursors')).owed > 0) {
          if (performance.now() - start > DRAIN_PATIENCE) throw new Error('The backlog does not drain.');
          await delay(100);
        }
        return (performance.now() - start) / 1000;
      }
      async function compare(plain: Running, publishing: Running): Promise<Round[]> {
        const round = async (): Promise<Round> => ({
          without: await echoesPerSecond(plain.url, seconds),
          with: await echoesPerSecond(publishing.url, seconds),
          drain: await drain(),
        });
        await round();
        return repeat(rounds, round);
      }
      const options = { kafka: { brokers: [brokers] } };
      const measured = await withServer(
        BATON_POSTGRES,
        (plain) => withServer(BATON_POSTGRES, (publishing) => compare(plain, publishing), { db, options }),
        { db: plainDb },
      );

      const { tasks } = await postgres.numbers<'tasks'>(db, 'SELECT count(*) AS tasks FROM baton.tasks');
      const consumer = new Consumer({ ...client, groupId: 'bench' });
      const ends = (await consumer.listOffsets({ topics: [TOPIC] })).get(TOPIC) ?? [];
      await consumer.close();
      const records = ends.reduce((sum, end) => sum + Number(end), 0);
      if (records !== tasks * EVENTS_OF_A_TASK) throw new Error(`The topic has ${records} records for ${tasks} tasks.`);
      return rowsOf(measured);
    }),
  );
}

type Round = Record<'without' | 'with' | 'drain', number>;

function rowsOf(rounds: Round[]): Row[] {
  const all = (name: keyof Round): number[] => rounds.map((round) => round[name]);
  const share = median(rounds.map((round) => round.with / round.without));
  return [
    { measure: 'Tasks on PostgreSQL, without Kafka', result: summary(all('without'), 'a second') },
    { measure: 'Tasks on PostgreSQL, with Kafka', result: summary(all('with'), 'a second') },
    {
      measure: 'With Kafka against without',
      result: `${figure(share, 2)} times`,
      target: { text: `at least ${SHARE}`, met: share >= SHARE },
    },
    { measure: "Draining a round's backlog", result: summary(all('drain'), 's', 1) },
  ];
}
