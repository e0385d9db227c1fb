import { afterAll, beforeAll, describe } from 'vitest';
import { databaseBackend } from '../../../src/runtime/files/database-backend.js';
import { openStore } from '../../../src/store/index.js';
import { POSTGRES, postgresForSuite } from '../../support/postgres.js';
import { requires } from '../../support/requires.js';
import { backendContract } from './backend-contract.js';

function contractOn(pieceBytes, emptyDb) {
  let store;
  beforeAll(async () => void (store = await openStore(await emptyDb())));
  afterAll(() => store.close());
  backendContract(pieceBytes, () => ({
    backend: databaseBackend(store.files),
    begin: (id) => store.files.begin({ id, task: 'task', epoch: 1, seq: 1, location: 'database' }),
    async remains(id) {
      const pieces = store.dialect.table('file_pieces');
      return (await store.dialect.rows(`SELECT start FROM ${pieces} WHERE file = :id`, { id })).length;
    },
  }));
}

describe('files in SQLite', () => contractOn(256 * 1024, () => ':memory:'));

requires(POSTGRES)('files in PostgreSQL', () => {
  const postgres = postgresForSuite();
  contractOn(48 * 1024, () => postgres.createDatabase());
});
