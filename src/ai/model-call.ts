import type { FinishReason, ModelMessage, Tool } from 'ai';
import type { TaskHandle } from '../agent/api/agent.js';
import type { StepContext } from '../agent/api/task.js';
import { STEP_POLICY, type PolicyStepOptions } from '../agent/operations/step.js';
import { retryAfterOf } from '../client/http/request.js';
import type { TokenUsage } from '../store/entries.js';
import type { Sdk, Settings } from './options.js';
import type { Prompt } from './prompt.js';

const DEFAULT_ATTEMPTS = 6;
/** A call that has sent nothing for this long is given up, and tried again. */
const MAX_SILENCE_MS = 10 * 60_000;
/** The AI SDK's errors that come from how it is set up or called, and so would come again. */
const LASTING_ERROR = /^AI_(Load|Invalid(Argument|Prompt|DataContent)|Unsupported|NoSuch(Model|Provider))/;
/** With any other finish reason, and none from the endpoint, the stream just stopped. */
const ENDINGS = new Set<FinishReason>(['stop', 'tool-calls', 'length', 'content-filter']);
/** Endpoints' own finish reasons for an answer that they gave up on. The AI SDK does not know them. */
const BREAKS = new Set(['error', 'abort', 'insufficient_system_resource']);
/** Anthropic's finish reasons for a turn that goes on once it is sent back as it is. */
const PAUSES = new Set(['pause_turn', 'compaction']);

/** What the log keeps of a model call: the messages that it adds, with their provider's metadata. */
export interface Round {
  messages: ModelMessage[];
  finishReason: FinishReason;
  /** The provider has paused the turn, so these words are not its answer. */
  paused?: true;
  usage: TokenUsage;
}

export function callModel(task: TaskHandle, name: string, prompt: Prompt, settings: Settings): Promise<Round> {
  const options: PolicyStepOptions = {
    retry: { attempts: DEFAULT_ATTEMPTS, ...settings.retry },
    limit: settings.limit,
    [STEP_POLICY]: { leastWait: (error) => leastWait(settings.sdk, error), usageOf: (round) => (round as Round).usage },
  };
  return task.step(name, (step) => streamRound(prompt, settings, step), options);
}

async function streamRound(
  prompt: Prompt,
  { sdk, model, system, tools, output }: Settings,
  step: StepContext,
): Promise<Round> {
  const messages = await prompt.read(step);
  const request = new AbortController();
  const abort = (): void => request.abort(new Error('The model stopped answering.'));
  const silence = setTimeout(abort, MAX_SILENCE_MS);
  step.signal.addEventListener('abort', abort);
  try {
    const answer = sdk.streamText({
      model,
      system,
      messages,
      tools: Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, declared(sdk, tool)])),
      output,
      abortSignal: request.signal,
      // The step retries, on a timer that outlives the process. Errors are read from the stream.
      maxRetries: 0,
      onError: () => undefined,
    });
    let shown: boolean | undefined = output ? undefined : true;
    for await (const part of answer.fullStream) {
      silence.refresh();
      if (part.type === 'error') throw part.error;
      if (part.type !== 'text-delta' || part.text === '') continue;
      // The JSON of an `output` is for the code, not the caller.
      if (part.text.trim() !== '') shown ??= !/^\s*[{[`]/.test(part.text);
      if (shown) await step.emit(part.text);
    }
    request.signal.throwIfAborted();
    const [last] = await answer.steps;
    if (!last || brokeOff(last.finishReason, last.rawFinishReason)) throw new Error("The model's answer broke off.");
    const { inputTokens = 0, outputTokens = 0 } = last.usage;
    const usage = { model: typeof model === 'string' ? model : model.modelId, inputTokens, outputTokens };
    const paused = PAUSES.has(last.rawFinishReason ?? '') || undefined;
    return { messages: last.response.messages, finishReason: last.finishReason, paused, usage };
  } finally {
    clearTimeout(silence);
    abort();
  }
}

function brokeOff(reason: FinishReason, endpointsReason: string | undefined): boolean {
  return reason === 'error' || (endpointsReason ? BREAKS.has(endpointsReason) : !ENDINGS.has(reason));
}

/** A tool as the model is told of it. Its input is checked but kept as it came, since a schema's output may not be JSON. */
function declared({ asSchema, jsonSchema }: Sdk, tool: Tool): Tool {
  const schema = asSchema(tool.inputSchema);
  const inputSchema = jsonSchema(() => schema.jsonSchema, {
    async validate(value) {
      const checked = await schema.validate?.(value);
      return checked?.success === false ? checked : { success: true, value };
    },
  });
  return { ...tool, inputSchema, execute: undefined, needsApproval: undefined };
}

/** How long the endpoint asked us to wait, or undefined if another attempt would fail in the same way. */
function leastWait({ APICallError }: Sdk, error: unknown): number | undefined {
  if (!APICallError.isInstance(error)) return error instanceof Error && LASTING_ERROR.test(error.name) ? undefined : 0;
  const { isRetryable, statusCode = 0, responseHeaders = {} } = error;
  // A stream that breaks has the status with which it began.
  return isRetryable || statusCode < 300 ? (retryAfterOf(responseHeaders) ?? 0) : undefined;
}
