import { describe } from 'vitest';
import { POSTGRES, postgresForSuite } from '../support/postgres.js';
import { requires } from '../support/requires.js';
import { storeContract } from './contract.js';
import { cursorContract } from './cursor-contract.js';
import { surveyContract } from './survey-contract.js';

requires(POSTGRES)('the store on PostgreSQL', () => {
  const postgres = postgresForSuite();
  describe('the contract', () => storeContract(() => postgres.createDatabase()));
  describe('the contract for surveys', () => surveyContract(() => postgres.createDatabase()));
  describe('the contract for cursors', () => cursorContract(() => postgres.createDatabase()));
});
