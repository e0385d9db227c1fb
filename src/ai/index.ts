/** The entry `baton-a2a/ai`: a durable tool loop on the AI SDK. Begin with tool-loop.ts. Only this file loads the SDK. */
import * as sdk from 'ai';
import type { ToolSet } from 'ai';
import type { TaskHandle } from '../agent/api/agent.js';
import type { ToolLoopOptions, ToolLoopResult } from './options.js';
import { runToolLoop } from './tool-loop.js';

export { agentTool, type AgentToolOptions } from './agent-tool.js';
export type { Approver, ToolLoopOptions, ToolLoopResult, Usage } from './options.js';

/**
 * Has a model answer the task's conversation, with tools. Each model call and each tool call is a step, so none that has
 * finished runs again. The model's words stream to the caller, in an artifact for each round.
 *
 * @example
 * ```ts
 * const { text } = await toolLoop(task, { model, tools: { lookUp, refund }, approve: { refund: 'caller' } });
 * ```
 */
export function toolLoop<Tools extends ToolSet, Result = undefined>(
  task: TaskHandle,
  options: ToolLoopOptions<Tools, Result>,
): Promise<ToolLoopResult<Result>> {
  return runToolLoop(sdk, task, options);
}
