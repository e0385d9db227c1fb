import { createOpenAICompatible } from '@ai-sdk/openai-compatible';

const { MODEL_URL: baseURL = '', MODEL_NAME: name, MODEL_API_KEY: apiKey } = process.env;
if (!/^https?:\/\//.test(baseURL) || !name) {
  throw new Error(
    'The analyst needs a model. Set MODEL_URL to an OpenAI-compatible endpoint, such as http://127.0.0.1:8080/v1, ' +
      'MODEL_NAME to one of its models, and MODEL_API_KEY if it asks for a key.',
  );
}

export const model = createOpenAICompatible({ name: 'model', baseURL, apiKey, includeUsage: true })(name);
