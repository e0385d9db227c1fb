import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { tool } from 'ai';
import { defineAgent } from 'baton-a2a';
import { toolLoop } from 'baton-a2a/ai';
import { z } from 'zod';

// Each call of a tool is a step, so one that has finished does not run again after a crash.
const tools = {
  clock: tool({
    description: 'Tells the date and time in a time zone.',
    inputSchema: z.object({ timeZone: z.string().describe('Such as Europe/Paris') }),
    execute: ({ timeZone }) => new Date().toLocaleString('en-GB', { timeZone, timeZoneName: 'long' }),
  }),
};

/** Takes any model of the AI SDK. The test passes a mock. */
export function chatAgent(model) {
  return defineAgent({
    name: 'chat',
    description: 'Answers questions, and knows the time anywhere.',
    // Raise this when you change run or the tools.
    version: 1,
    skills: [{ id: 'chat', description: 'Answers a question.', examples: ['What time is it in Tokyo?'] }],

    async run(task) {
      if (!model) return 'I have no model yet. Set MODEL_URL, MODEL_NAME and MODEL_API_KEY, as .env.example shows.';
      // The model sees the conversation so far, and its words stream to the caller.
      await toolLoop(task, { model, tools, system: 'You are a helpful assistant. Answer briefly.' });
    },
  });
}

const { MODEL_URL: baseURL, MODEL_NAME: name, MODEL_API_KEY: apiKey } = process.env;
const model = baseURL && name && createOpenAICompatible({ name: 'model', baseURL, apiKey, includeUsage: true })(name);

export default chatAgent(model);
