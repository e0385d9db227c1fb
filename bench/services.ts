/** The real servers behind a cluster, for as long as a scenario takes. */
import { canRunKafka, startKafka } from '../scripts/servers/kafka.js';
import { findPostgres, startPostgres } from '../scripts/servers/postgres.js';

export interface Postgres {
  createDatabase(): Promise<string>;
  /** The numbers in the first row of one statement. */
  numbers<Name extends string>(url: string, statement: string): Promise<Record<Name, number>>;
}

export async function withPostgres<T>(use: (postgres: Postgres) => Promise<T>): Promise<T> {
  if (findPostgres() === undefined) throw new Error('PostgreSQL is missing. Run "sudo apt install postgresql".');
  // Its own user may not enter the checkout, and /tmp may be in memory.
  const server = await startPostgres({ durable: true, parent: '/var/tmp' });
  try {
    return await use({
      createDatabase: () => server.createDatabase(),
      async numbers<Name extends string>(url: string, statement: string) {
        const [row] = (await server.query(statement, url)) as [object];
        return Object.fromEntries(Object.entries(row).map(([name, value]) => [name, Number(value)])) as Record<
          Name,
          number
        >;
      },
    });
  } finally {
    await server.close();
  }
}

export async function withKafka<T>(use: (brokers: string) => Promise<T>): Promise<T> {
  if (!canRunKafka())
    throw new Error('Kafka needs Java 17 and Maven. Run "sudo apt install default-jre-headless maven".');
  const broker = await startKafka();
  try {
    return await use(broker.brokers);
  } finally {
    await broker.close();
  }
}
