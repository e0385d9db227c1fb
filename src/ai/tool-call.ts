import type { JSONValue, ModelMessage, Tool, ToolCallPart, ToolResultPart } from 'ai';
import type { TaskHandle } from '../agent/api/agent.js';
import { isDeliberate } from '../agent/api/outcomes.js';
import type { StepContext } from '../agent/api/task.js';
import { callAgent, isAgentTool } from './agent-tool.js';
import { refusalOf } from './approval.js';
import { checkApprover, type Approver, type Sdk, type Settings } from './options.js';
import type { Prompt } from './prompt.js';

type ToolOutput = ToolResultPart['output'];

/** A call, with what is needed to run it. */
interface Invocation {
  sdk: Sdk;
  tool: Tool;
  call: ToolCallPart;
  prompt: Prompt;
}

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
  { sdk, tools, approve = {} }: Settings,
  prompt: Prompt,
): Promise<ToolResultPart> {
  const { toolCallId, toolName } = call;
  const result = (output: ToolOutput): ToolResultPart => ({ type: 'tool-result', toolCallId, toolName, output });
  // A deploy may have removed the tool since the model called it. Its recorded result still stands.
  const tool = Object.hasOwn(tools, toolName) ? tools[toolName] : undefined;
  const rule = Object.hasOwn(approve, toolName) ? approve[toolName] : undefined;
  const approver = tool && (await approverOf(task, { sdk, tool, call, prompt }, rule));
  const refusal = approver && (await refusalOf(task, call, approver));
  if (refusal) return result({ type: 'error-text', value: refusal });
  try {
    if (isAgentTool(tool)) return result({ type: 'text', value: await callAgent(task, tool, call) });
    const output = await task.step(toolName, (step) => {
      if (!tool) throw new Error(`There is no tool "${toolName}" any more.`);
      return execute({ sdk, tool, call, prompt }, step);
    });
    return result(output);
  } catch (error) {
    if (isDeliberate(error)) throw error;
    return result({ type: 'error-text', value: (error as Error).message });
  }
}

/** A function's decision is a step, so that a replay or a deploy cannot take an open approval away. */
async function approverOf(
  task: TaskHandle,
  invocation: Invocation,
  rule: NonNullable<Settings['approve']>[string],
): Promise<Approver | undefined> {
  const {
    tool: { needsApproval },
    call,
  } = invocation;
  if (typeof rule === 'function')
    return task.step('needs-approval', async () => checkApprover(call.toolName, await rule(await inputOf(invocation))));
  if (rule || typeof needsApproval !== 'function') return rule ?? (needsApproval ? 'caller' : undefined);
  return task.step('needs-approval', async (step) =>
    (await needsApproval(await inputOf(invocation), executeOptions(invocation, step))) ? 'caller' : undefined,
  );
}

async function execute(invocation: Invocation, step: StepContext): Promise<ToolOutput> {
  const { tool, call } = invocation;
  if (!tool.execute) throw new Error(`The tool "${call.toolName}" has no execute function.`);
  const input = await inputOf(invocation);
  let output: unknown = await tool.execute(input, executeOptions(invocation, step));
  // A tool may yield results as it goes, of which the model gets the last.
  if (Symbol.asyncIterator in Object(output)) for await (const each of output as AsyncIterable<unknown>) output = each;
  if (tool.toModelOutput) return tool.toModelOutput({ toolCallId: call.toolCallId, input, output });
  return typeof output === 'string'
    ? { type: 'text', value: output }
    : { type: 'json', value: (output ?? null) as JSONValue };
}

/** Version 7 of the AI SDK calls the context `context`. */
function executeOptions({ call: { toolCallId }, prompt }: Invocation, step: StepContext) {
  return { toolCallId, messages: prompt.known, abortSignal: step.signal, experimental_context: step, context: step };
}

async function inputOf({ sdk, tool, call: { input } }: Invocation): Promise<unknown> {
  const checked = await sdk.asSchema(tool.inputSchema).validate?.(input);
  if (checked?.success === false) throw checked.error;
  return checked ? checked.value : input;
}
