/** The console's page, in real Chromium. */
import { describe } from 'vitest';
import { POSTGRES, postgresForSuite } from '../support/postgres.js';
import { program, requires } from '../support/requires.js';
import { scratchPath } from '../support/scratch.js';
import { actions } from './browser-actions.js';
import { approvals } from './browser-approvals.js';
import { conversations } from './browser-conversation.js';
import { CHROMIUM, chromiumForSuite } from './browser-harness.js';
import { savedFiles } from './browser-files.js';
import { operations } from './browser-operations.js';
import { partsOfMessages } from './browser-parts.js';
import { safety } from './browser-safety.js';
import { signingIn } from './browser-sign-in.js';
import { findingTasks, navigation } from './browser-tasks.js';
import { tryingAgents } from './browser-try-it.js';
import { views } from './browser-views.js';

requires(CHROMIUM, program('curl', "use your system's package manager"))('the console in Chromium', () => {
  chromiumForSuite();
  describe('trying an agent', tryingAgents);
  describe('a conversation', conversations);
  describe('parts', partsOfMessages);
  describe('saved files', savedFiles);
  describe('views', views);
  describe('tasks on SQLite', () => findingTasks(() => scratchPath('baton.db')));
  requires(POSTGRES)('tasks on PostgreSQL', () => {
    const postgres = postgresForSuite();
    findingTasks(() => postgres.createDatabase());
  });
  describe('navigation', navigation);
  describe('actions', actions);
  describe('approvals', approvals);
  describe('operations', operations);
  describe('safety', safety);
  describe('signing in', signingIn);
});
