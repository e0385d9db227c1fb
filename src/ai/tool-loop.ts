/**
 * The tool loop is ordinary agent code. A round is one model call, as the step `round-N`, and then that round's tool
 * calls side by side, each in the scope `round-N.M`. A step records only the messages that it adds, so a replay builds
 * the prompt again from the log.
 */
import type { ModelMessage, Output, ToolSet } from 'ai';
import type { TaskHandle } from '../agent/api/agent.js';
import { TaskFailed } from '../agent/api/outcomes.js';
import { warn } from '../agent/replay/handle.js';
import { describeAgents } from './agent-tool.js';
import { callModel, type Round } from './model-call.js';
import { checkOptions, type Sdk, type ToolLoopOptions, type ToolLoopResult, type Usage } from './options.js';
import { Prompt } from './prompt.js';
import { runToolCall, unansweredCalls } from './tool-call.js';

const DEFAULT_MAX_ROUNDS = 20;

export async function runToolLoop<Tools extends ToolSet, Result>(
  sdk: Sdk,
  task: TaskHandle,
  given: ToolLoopOptions<Tools, Result>,
): Promise<ToolLoopResult<Result>> {
  const options = given as ToolLoopOptions;
  checkOptions(options);
  const { maxRounds = DEFAULT_MAX_ROUNDS, maxTokens = Infinity, output: schema } = options;
  const output = schema && ('parseCompleteOutput' in schema ? schema : sdk.Output.object({ schema }));
  const prompt = new Prompt(await task.conversation(), task);
  const tools = await describeAgents(task, options.tools ?? {});
  const settings = { ...options, sdk, tools, output };
  const usage: Usage = { inputTokens: 0, outputTokens: 0, totalTokens: 0 };

  for (let number = 1; ; number++) {
    const name = `round-${number}`;
    const round = await callModel(task, name, prompt, settings);
    count(usage, round);
    if (number === 1 && usage.totalTokens === 0 && maxTokens < Infinity)
      warn(task, {}, 'The model reports no tokens, so maxTokens has no effect. Its provider may need includeUsage.');
    if (usage.totalTokens > maxTokens)
      throw new TaskFailed(`The model used more than its limit of ${maxTokens} tokens.`, { code: 'max_tokens' });
    refuseIfCutShort(round);
    refuseProviderApproval(round);
    prompt.add(round.messages);

    const calls = unansweredCalls(round.messages);
    // The AI SDK answers a call that fits no tool with an error, which the model has yet to read.
    const usedTools = calls.length > 0 || round.messages.some(({ role }) => role === 'tool');
    const answer = usedTools || round.paused ? undefined : await readAnswer(round, output);
    const isLast = number >= maxRounds;
    if (isLast && !answer?.fits)
      throw new TaskFailed(`The model had no answer after its limit of ${maxRounds} rounds.`, { code: 'max_rounds' });

    if (answer?.fits === false) prompt.add([{ role: 'user', content: answer.problem }]);
    const results = await Promise.all(
      calls.map((call, index) => runToolCall(task.scope(`${name}.${index + 1}`), call, settings, prompt)),
    );
    if (results.length > 0) prompt.add([{ role: 'tool', content: results }]);
    // A paused turn must be the last message, or the model would not go on with it.
    const followUps = isLast || round.paused ? [] : await task.followUps();
    if (answer?.fits && followUps.length === 0) return { text: answer.text, output: answer.output as Result, usage };
    prompt.addFromCaller(followUps);
  }
}

function count(total: Usage, { usage: { inputTokens, outputTokens } }: Round): void {
  total.inputTokens += inputTokens;
  total.outputTokens += outputTokens;
  total.totalTokens += inputTokens + outputTokens;
}

function refuseIfCutShort({ finishReason }: Round): void {
  if (finishReason === 'length')
    throw new TaskFailed('The model ran out of room in mid-answer.', { code: 'cut_short' });
  if (finishReason === 'content-filter')
    throw new TaskFailed("The model's provider withheld its answer.", { code: 'content_filter' });
}

/** The provider has not run its tool and waits for an answer, so the round's words must not pass for the last ones. */
function refuseProviderApproval({ messages }: Round): void {
  const asks = ({ content }: ModelMessage): boolean =>
    typeof content !== 'string' && content.some(({ type }) => type === 'tool-approval-request');
  if (messages.some(asks))
    throw new TypeError(
      "A tool that the model's provider runs asks for an approval, which toolLoop cannot give. Use a tool with execute, and name it in approve.",
    );
}

type Answer = { fits: true; text: string; output: unknown } | { fits: false; problem: string };

async function readAnswer({ messages, finishReason }: Round, output: Output.Output | undefined): Promise<Answer> {
  const text = messages.map(textOf).join('');
  // The context only goes into the error.
  const context = { finishReason } as Parameters<Output.Output['parseCompleteOutput']>[1];
  try {
    return { fits: true, text, output: await output?.parseCompleteOutput({ text }, context) };
  } catch (error) {
    const { message } = ((error as Error).cause ?? error) as Error;
    return { fits: false, problem: `Answer again, with only JSON that fits the schema. ${message}` };
  }
}

function textOf({ content }: ModelMessage): string {
  return typeof content === 'string'
    ? content
    : content.map((part) => (part.type === 'text' ? part.text : '')).join('');
}
