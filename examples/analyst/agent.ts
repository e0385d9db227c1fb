import { streamText, type ModelMessage } from 'ai';
import { defineAgent, TaskFailed, TaskRejected, type StepContext, type Turn } from 'baton-a2a';
import { failure, model } from './model.js';
import { runTool, tools } from './tools.js';

const MAX_ROUNDS = 6;
const SYSTEM = `You are the analyst of a small bakery. Look the facts up in its notes, then write a brief of under 150
words. Name the notes that you relied on. If they do not answer the question, say so.`;

export default defineAgent({
  name: 'analyst',
  description: "Writes a short brief on a question, from a bakery's notes.",
  version: 1,
  onError: 'pause',

  async run(task) {
    if (!task.text.trim()) throw new TaskRejected('Send a question, as text.');
    const messages: ModelMessage[] = [...remember(await task.conversation()), { role: 'user', content: task.text }];

    for (let round = 1; round <= MAX_ROUNDS; round++) {
      const turn = await task.step('brief', (step) => think(messages, round < MAX_ROUNDS, step), {
        retry: { attempts: 4 },
        timeout: '2m',
      });
      if (turn.finished) return;
      messages.push(...turn.messages);

      for (const call of turn.calls) {
        await task.progress(`${call.toolName}: ${call.input.why}`);
        messages.push(await task.step(call.toolName, () => runTool(call)));
      }
    }
    throw new TaskFailed(`The model wrote no brief in ${MAX_ROUNDS} rounds.`, { code: 'no_brief' });
  },
});

/** One model call. Its words stream into the step's artifact, in place of those of the round before. */
async function think(messages: ModelMessage[], mayLookUp: boolean, { signal, emit }: StepContext) {
  const answer = streamText({
    model,
    system: SYSTEM,
    messages,
    tools,
    activeTools: mayLookUp ? undefined : [],
    abortSignal: signal,
    maxRetries: 0, // The step retries, on a timer that outlives the process.
    onError: () => {}, // Errors are in the stream too.
  });
  for await (const part of answer.fullStream) {
    if (part.type === 'text-delta') await emit(part.text);
    if (part.type === 'error') throw failure(part.error);
  }
  if ((await answer.finishReason) === 'length') {
    throw new TaskFailed('The model ran out of tokens in mid-answer.', { code: 'cut_short' });
  }
  const [text, calls, response] = await Promise.all([answer.text, answer.toolCalls, answer.response]);
  return {
    finished: calls.length === 0 && text.trim() !== '',
    // The SDK has answered each call that fits no tool with its error, in `messages`.
    calls: calls.filter((call) => !call.dynamic),
    messages: response.messages,
  };
}

function remember(turns: Turn[]): ModelMessage[] {
  return turns.map(({ role, text }) => ({ role: role === 'user' ? 'user' : 'assistant', content: text }));
}
