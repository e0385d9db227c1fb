import {
  asSchema,
  type JSONValue,
  type ModelMessage,
  type Tool,
  type ToolCallPart,
  type ToolResultPart,
  type ToolSet,
} from 'ai';
import type { TaskHandle } from '../agent/api/agent.js';
import { isDeliberate } from '../agent/api/outcomes.js';
import type { StepContext } from '../agent/api/task.js';
import { callAgent, isAgentTool } from './agent-tool.js';
import { refusalOf } from './approval.js';
import { checkApprover, type Approver, type ToolLoopOptions } from './options.js';
import type { Prompt } from './prompt.js';

type ToolOutput = ToolResultPart['output'];
type Settings = Pick<ToolLoopOptions, 'approve'> & { tools: ToolSet };

/** The calls of a round that are ours to run. The provider and the AI SDK have answered the others. */
export function unansweredCalls(messages: ModelMessage[]): ToolCallPart[] {
  const parts = messages.flatMap(({ content }): Exclude<ModelMessage['content'], string>[number][] =>
    typeof content === 'string' ? [] : content,
  );
  const answered = new Set(parts.flatMap((part) => (part.type === 'tool-result' ? part.toolCallId : [])));
  return parts.flatMap((part) =>
    part.type === 'tool-call' && !part.providerExecuted && !answered.has(part.toolCallId) ? part : [],
  );
}

/** Gets any approval, and runs the call. A refusal or an error is its result, unless the tool means to end the task. */
export async function runToolCall(
  task: TaskHandle,
  call: ToolCallPart,
  { tools, approve = {} }: Settings,
  prompt: Prompt,
): Promise<ToolResultPart> {
  const { toolCallId, toolName } = call;
  const result = (output: ToolOutput): ToolResultPart => ({ type: 'tool-result', toolCallId, toolName, output });
  // A deploy may have removed the tool since the model called it. Its recorded result still stands.
  const tool = Object.hasOwn(tools, toolName) ? tools[toolName] : undefined;
  const rule = Object.hasOwn(approve, toolName) ? approve[toolName] : undefined;
  const approver = tool && (await approverOf(task, call, tool, rule, prompt));
  const refusal = approver && (await refusalOf(task, call, approver));
  if (refusal) return result({ type: 'error-text', value: refusal });
  try {
    if (isAgentTool(tool)) return result({ type: 'text', value: await callAgent(task, tool, call) });
    return result(await task.step(toolName, (step) => execute(tool, call, step, prompt)));
  } catch (error) {
    if (isDeliberate(error)) throw error;
    return result({ type: 'error-text', value: (error as Error).message });
  }
}

/** A function's decision is a step, so that a replay or a deploy cannot take an open approval away. */
async function approverOf(
  task: TaskHandle,
  call: ToolCallPart,
  tool: Tool,
  rule: NonNullable<Settings['approve']>[string],
  prompt: Prompt,
): Promise<Approver | undefined> {
  const { needsApproval } = tool;
  if (typeof rule === 'function')
    return task.step('needs-approval', async () => checkApprover(call.toolName, await rule(await inputOf(tool, call))));
  if (rule || typeof needsApproval !== 'function') return rule ?? (needsApproval ? 'caller' : undefined);
  return task.step('needs-approval', async (step) =>
    (await needsApproval(await inputOf(tool, call), executeOptions(call, step, prompt))) ? 'caller' : undefined,
  );
}

async function execute(
  tool: Tool | undefined,
  call: ToolCallPart,
  step: StepContext,
  prompt: Prompt,
): Promise<ToolOutput> {
  if (!tool?.execute) throw new Error(`There is no tool "${call.toolName}" any more.`);
  const input = await inputOf(tool, call);
  let output: unknown = await tool.execute(input, executeOptions(call, step, prompt));
  // A tool may yield results as it goes, of which the model gets the last.
  if (Symbol.asyncIterator in Object(output)) for await (const each of output as AsyncIterable<unknown>) output = each;
  if (tool.toModelOutput) return tool.toModelOutput({ toolCallId: call.toolCallId, input, output });
  return typeof output === 'string'
    ? { type: 'text', value: output }
    : { type: 'json', value: (output ?? null) as JSONValue };
}

/** Version 7 of the AI SDK calls the context `context`. */
function executeOptions({ toolCallId }: ToolCallPart, step: StepContext, prompt: Prompt) {
  return { toolCallId, messages: prompt.known, abortSignal: step.signal, experimental_context: step, context: step };
}

async function inputOf(tool: Tool, { input }: ToolCallPart): Promise<unknown> {
  const checked = await asSchema(tool.inputSchema).validate?.(input);
  if (checked?.success === false) throw checked.error;
  return checked ? checked.value : input;
}
