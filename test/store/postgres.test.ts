import { describe } from 'vitest';
import { adminQueriesContract } from '../admin/queries-contract.js';
import { POSTGRES, postgresForSuite } from '../support/postgres.js';
import { requires } from '../support/requires.js';
import { storeContract } from './contract.js';
import { outboxContract } from './outbox-contract.js';
import { versionsContract } from './versions-contract.js';

requires(POSTGRES)('the store on PostgreSQL', () => {
  const postgres = postgresForSuite();
  describe('the contract', () => storeContract(() => postgres.createDatabase()));
  describe('the contract for admin queries', () => adminQueriesContract(() => postgres.createDatabase()));
  describe('the contract for the outbox', () => outboxContract(() => postgres.createDatabase()));
  describe('the contract for versions and pauses', () => versionsContract(() => postgres.createDatabase()));
});
