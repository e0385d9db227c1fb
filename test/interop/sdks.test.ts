/** Baton and the official SDKs of other languages, in both directions. */
import { beforeAll, describe } from 'vitest';
import { requires } from '../support/requires.js';
import { ourClient } from './our-client.js';
import { theirClient } from './their-client.js';
import { go, python } from './toolchains.js';

/** The first run downloads and compiles. */
const PREPARATION_LIMIT = 10 * 60_000;

for (const [language, toolchain] of Object.entries({ Python: python, Go: go })) {
  requires(toolchain)(`The ${language} SDK`, () => {
    let programs;
    beforeAll(async () => {
      programs = await toolchain.prepare();
    }, PREPARATION_LIMIT);

    describe('calls Baton', () => theirClient(() => programs.client));
    describe('is called by Baton', () => ourClient(() => programs.server));
  });
}
