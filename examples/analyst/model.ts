import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { APICallError } from 'ai';
import { TaskFailed } from 'baton-a2a';

const { MODEL_URL: baseURL = '', MODEL_NAME: name, MODEL_API_KEY: apiKey } = process.env;
if (!/^https?:\/\//.test(baseURL) || !name) {
  throw new Error(
    'The analyst needs a model. Set MODEL_URL to an OpenAI-compatible endpoint, such as http://127.0.0.1:8080/v1, ' +
      'MODEL_NAME to one of its models, and MODEL_API_KEY if it asks for a key.',
  );
}

export const model = createOpenAICompatible({ name: 'model', baseURL, apiKey })(name);

/** A step retries any error but `TaskFailed`, so that is what a refusal becomes: a wrong key will not come right. */
export function failure(error: unknown): unknown {
  if (!APICallError.isInstance(error) || error.isRetryable) return error;
  // The endpoint's own words may quote the key, so they are not for the caller.
  console.error(`${error.url}: ${error.message}`);
  return new TaskFailed(`The model's endpoint answered HTTP ${error.statusCode}. The agent's output says why.`, {
    code: 'model_refused',
  });
}
