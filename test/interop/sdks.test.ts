/** Baton and the official SDKs of other languages, in both directions. */
import { beforeAll, describe } from 'vitest';
import { requires } from '../support/requires.js';
import { testBatonClient } from './baton-client.js';
import { testBehindProxy } from './behind-proxy.js';
import { testSdkClient } from './sdk-client.js';
import { go, PREPARE_TIMEOUT_MS, python } from './toolchains.js';

for (const [language, toolchain] of Object.entries({ Python: python, Go: go })) {
  requires(toolchain)(`The ${language} SDK`, () => {
    let programs;
    beforeAll(async () => {
      programs = await toolchain.prepare();
    }, PREPARE_TIMEOUT_MS);

    describe('calls Baton', () => testSdkClient(() => programs.client));
    describe('is called by Baton', () => testBatonClient(() => programs.server));
    describe('is behind the proxy', () => testBehindProxy(() => programs.server));
  });
}
