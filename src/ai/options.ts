import type * as ai from 'ai';
import type { FlexibleSchema, InferToolInput, LanguageModel, Output, ToolSet } from 'ai';
import type { StepOptions } from '../agent/api/task.js';
import { SCOPE_NAME } from '../agent/operations/approval.js';
import { isObject } from '../util/json.js';

/** Who must agree before a tool runs: the task's caller, or someone else who holds a scope. */
export type Approver = 'caller' | { scope: string };

/** Options of `toolLoop`. `retry` and `limit` apply to each model call, which gets 6 attempts by default. */
export interface ToolLoopOptions<Tools extends ToolSet = ToolSet, Result = unknown> extends Pick<
  StepOptions,
  'retry' | 'limit'
> {
  /** A model of the AI SDK. Wrap it in `defaultSettingsMiddleware` to set its temperature or provider options. */
  model: LanguageModel;
  /** The system prompt. */
  system?: string;
  /** Tools of the AI SDK, and of `agentTool`. A tool's context is its step's `StepContext`. */
  tools?: Tools;
  /** Who must agree to a call of each tool. A function gets the call's input, and returns undefined to let it run. */
  approve?: {
    [Name in keyof Tools]?:
      Approver | ((input: InferToolInput<Tools[Name]>) => Approver | undefined | Promise<Approver | undefined>);
  };
  /** A schema for the model's answer, or one of the AI SDK's `Output`s. An answer that does not fit goes back to it. */
  output?: FlexibleSchema<Result> | Output.Output<Result>;
  /** The most model calls. Past it the task fails with the code `max_rounds`. Default 20. */
  maxRounds?: number;
  /** The most tokens, in and out, of all the calls. Past it the task fails with the code `max_tokens`. Default: no limit. */
  maxTokens?: number;
}

/** The tokens of a loop's model calls, as their provider counted them. */
export interface Usage {
  /** The tokens of the prompts. */
  inputTokens: number;
  /** The tokens that the model wrote, with its reasoning. */
  outputTokens: number;
  /** The sum of the two. */
  totalTokens: number;
}

/** What `toolLoop` resolves to. */
export interface ToolLoopResult<Result = undefined> {
  /** The words of the last round. */
  text: string;
  /** The checked answer, if the loop has an `output`. */
  output: Result;
  /** The tokens of all rounds. */
  usage: Usage;
}

/** What the loop uses of the AI SDK. It is passed in, because the copy that counts is the one that made the model. */
export type Sdk = Pick<typeof ai, 'APICallError' | 'asSchema' | 'jsonSchema' | 'Output' | 'streamText'>;

/** The options of a loop that has begun. */
export type Settings = Omit<ToolLoopOptions, 'output'> & {
  sdk: Sdk;
  tools: ToolSet;
  output: Output.Output | undefined;
};

export function checkOptions({ model, tools = {}, approve = {}, maxRounds, maxTokens }: ToolLoopOptions): void {
  if (!model) throw new TypeError('toolLoop needs a model of the AI SDK.');
  for (const [name, value] of Object.entries({ maxRounds, maxTokens })) {
    if (value !== undefined && !(value >= 1)) throw new TypeError(`${name} must be a number from 1 up.`);
  }
  for (const [name, tool] of Object.entries(tools)) {
    if (!tool.execute && tool.type !== 'provider') throw new TypeError(`The tool "${name}" needs an execute function.`);
  }
  for (const [name, rule] of Object.entries(approve)) {
    // A misspelt name would leave the tool unguarded, and so would a tool that its provider runs.
    if (!Object.hasOwn(tools, name) || !tools[name]?.execute)
      throw new TypeError(
        `approve names "${name}", which is no tool that the loop runs. The tools are: ${Object.keys(tools).join(', ')}.`,
      );
    if (typeof rule !== 'function') checkApprover(name, rule);
  }
}

export function checkApprover(tool: string, value: unknown): Approver | undefined {
  const scope = isObject(value) ? value.scope : undefined;
  if (value === undefined || value === 'caller') return value;
  if (typeof scope === 'string' && SCOPE_NAME.test(scope)) return { scope };
  throw new TypeError(`approve.${tool} must give 'caller', { scope: 'one-word' } or undefined.`);
}
