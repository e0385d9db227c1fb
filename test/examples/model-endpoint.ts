/** An OpenAI-compatible endpoint on loopback, which plays a script and keeps each request. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

interface Answer {
  /** The text of the answer. A stream sends each item as one chunk. */
  words?: string[];
  /** The tool calls of the answer. */
  calls?: [tool: string, input: object][];
}

/** The last answer is given again to any further request. */
export async function modelEndpoint(...script: Answer[]) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = (await json(request)) as { stream?: boolean };
    const number = requests.push({ ...body, path: request.url, authorization: request.headers.authorization });
    const { words = [], calls = [] } = script[number - 1] ?? script.at(-1);
    response.writeHead(200, { 'content-type': body.stream ? 'text/event-stream' : 'application/json' });
    if (!body.stream) {
      const message = { role: 'assistant', content: words.join('') };
      return response.end(JSON.stringify({ choices: [{ message, finish_reason: 'stop' }] }));
    }

    const send = (choice) =>
      new Promise((sent) => response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`, sent));
    for (const content of words) await send({ delta: { content } });
    for (const [index, [name, input]] of calls.entries()) {
      const called = { name, arguments: JSON.stringify(input) };
      await send({ delta: { tool_calls: [{ index, id: `call-${number}-${index}`, function: called }] } });
    }
    await send({ delta: {}, finish_reason: calls.length > 0 ? 'tool_calls' : 'stop' });
    response.end('data: [DONE]\n\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const MODEL_URL = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return { requests, variables: { MODEL_URL, MODEL_NAME: 'scripted', MODEL_API_KEY: 'test-key' } };
}
