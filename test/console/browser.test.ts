/** The console's page, in real Chromium. */
import { describe } from 'vitest';
import { program, requires } from '../support/requires.js';
import { conversations } from './browser-conversation.js';
import { CHROMIUM, chromiumForSuite } from './browser-harness.js';
import { operations } from './browser-operations.js';
import { partsOfMessages } from './browser-parts.js';
import { safety } from './browser-safety.js';
import { signingIn } from './browser-sign-in.js';
import { tryingAgents } from './browser-try-it.js';
import { views } from './browser-views.js';

requires(CHROMIUM, program('curl', "use your system's package manager"))('the console in Chromium', () => {
  chromiumForSuite();
  describe('trying an agent', tryingAgents);
  describe('a conversation', conversations);
  describe('parts', partsOfMessages);
  describe('views', views);
  describe('operations', operations);
  describe('safety', safety);
  describe('signing in', signingIn);
});
