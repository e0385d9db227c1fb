import { createRequire } from 'node:module';
import type { Sdk } from '../ai/options.js';
import type * as ai from '../ai/with-sdk.js';
import { SetupError } from '../util/setup-error.js';
import type { PackageExports } from '../workflow/index.js';

/** Imports the whole package, when the first of the user's JavaScript or TypeScript files is about to be loaded. */
export const packageExports: PackageExports = () => import('../index.js');

packageExports.subpaths = (filename) => ({
  get 'baton-a2a/ai'() {
    const { withSdk } = createRequire(import.meta.url)('../ai/with-sdk.js') as typeof ai;
    return withSdk(sdkOf(filename));
  },
});

/** The AI SDK of the file's own project. A global `baton` has none, and a clone's may be of another version. */
function sdkOf(filename: string): Sdk {
  const require = createRequire(filename);
  try {
    require.resolve('ai');
  } catch (cause) {
    throw new SetupError('baton-a2a/ai needs the AI SDK, version 6 or 7. Run "npm install ai" in your project.', {
      cause,
    });
  }
  return require('ai') as Sdk;
}
