import { agentTool } from './agent-tool.js';
import type * as entry from './index.js';
import type { Sdk } from './options.js';
import { runToolLoop } from './tool-loop.js';

/** Makes the exports of `baton-a2a/ai` on a given copy of the AI SDK, such as that of the project that `baton` serves. */
export function withSdk(sdk: Sdk): typeof entry {
  return { agentTool, toolLoop: (task, options) => runToolLoop(sdk, task, options) };
}
