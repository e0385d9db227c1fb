import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';

const here = (path: string) => join(import.meta.dirname, path);

export default defineConfig({
  resolve: {
    alias: [
      { find: /^baton-a2a$/, replacement: here('src/index.ts') },
      { find: /^baton-a2a\/testing$/, replacement: here('src/testing/index.ts') },
    ],
  },
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: here('test/support/global-setup.ts'),
    reporters: ['default', here('test/support/tally-reporter.ts')],
    // Tests start real processes, often on two busy cores. These bounds only catch a hang.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000, interval: 20 } },
    // Tests mostly wait, so two files run at once even where the default would allow one.
    maxWorkers: Math.max(2, availableParallelism() - 1),
  },
});
