import { afterAll, beforeAll } from 'vitest';
import { findPostgres, startPostgres } from '../../scripts/servers/postgres.js';

export const POSTGRES = {
  name: 'PostgreSQL',
  found: findPostgres() !== undefined,
  howToGet: 'run "sudo apt install postgresql" or "brew install postgresql"',
};

/** A server for the suite that calls this. Its fields are there once the suite has begun. */
export function postgresForSuite() {
  const server = {};
  beforeAll(async () => void Object.assign(server, await startPostgres()));
  afterAll(() => server.close?.());
  return server;
}
