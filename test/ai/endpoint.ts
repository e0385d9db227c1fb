/** A model's endpoint on loopback, which speaks the streaming formats of OpenAI and of Anthropic. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

interface Answer {
  /** The HTTP status with which to refuse the request. */
  status?: number;
  headers?: Record<string, string>;
  /** Reasoning, which comes with a signature. */
  thought?: string;
  /** The text of the answer, a chunk for each item. */
  words?: string[];
  /** The tool calls of the answer. Arguments that are a string are sent as they are. */
  calls?: [tool: string, input: object | string][];
  /** Why the answer ends. Any reason but `length` and `filter` is sent as it is. */
  finish?: string;
  /** What the stream does after its words, in place of finishing. */
  fault?: 'hang' | 'cut' | 'end' | 'error';
}

/** Every answer counts as 100 tokens in, and 10 out. */
const FORMATS = {
  '/chat/completions': {
    *opening({ thought, words = [] }: Answer) {
      if (thought) yield { choices: [{ delta: { reasoning_content: thought } }] };
      for (const content of words) yield { choices: [{ delta: { content } }] };
    },
    *closing({ thought, finish }: Answer, calls) {
      const signed = thought && { extra_content: { google: { thought_signature: `signed ${thought}` } } };
      for (const [index, { id, name, input }] of calls.entries())
        yield {
          choices: [{ delta: { tool_calls: [{ index, id, function: { name, arguments: input }, ...signed }] } }],
        };
      const reason =
        { length: 'length', filter: 'content_filter' }[finish] ?? finish ?? (calls.length ? 'tool_calls' : 'stop');
      yield { choices: [{ delta: {}, finish_reason: reason }], usage: { prompt_tokens: 100, completion_tokens: 10 } };
    },
  },
  '/messages': {
    *opening({ thought, words = [] }: Answer) {
      yield { type: 'message_start', message: { id: 'message', role: 'assistant', usage: { input_tokens: 100 } } };
      if (thought)
        yield* block(0, { type: 'thinking', thinking: '' }, [
          { type: 'thinking_delta', thinking: thought },
          { type: 'signature_delta', signature: `signed ${thought}` },
        ]);
      if (words.length > 0)
        yield* block(
          1,
          { type: 'text', text: '' },
          words.map((text) => ({ type: 'text_delta', text })),
        );
    },
    *closing({ finish }: Answer, calls) {
      for (const [index, { id, name, input }] of calls.entries())
        yield* block(index + 2, { type: 'tool_use', id, name, input: {} }, [
          { type: 'input_json_delta', partial_json: input },
        ]);
      const reason =
        { length: 'max_tokens', filter: 'refusal' }[finish] ?? finish ?? (calls.length ? 'tool_use' : 'end_turn');
      yield { type: 'message_delta', delta: { stop_reason: reason }, usage: { output_tokens: 10 } };
      yield { type: 'message_stop' };
    },
  },
};

function* block(index, start, deltas) {
  yield { type: 'content_block_start', index, content_block: start };
  for (const delta of deltas) yield { type: 'content_block_delta', index, delta };
  yield { type: 'content_block_stop', index };
}

/** `script` is a function of the request, or a list whose last answer is given again to any further request. */
export async function endpoint(script: Answer[] | ((request) => Answer | Promise<Answer>)) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const number = requests.push(body);
    const answer = Array.isArray(script) ? (script[number - 1] ?? script.at(-1)) : await script(body);
    const { status, headers, fault } = answer;
    const error = { type: 'error', error: { type: 'api_error', message: 'Refused, with the key s3cret-key' } };
    response.writeHead(status ?? 200, {
      'content-type': status ? 'application/json' : 'text/event-stream',
      ...headers,
    });
    if (status) return response.end(JSON.stringify(error));

    const format = FORMATS[request.url];
    const send = (events) =>
      new Promise((sent) =>
        response.write([...events].map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''), sent),
      );
    await send(format.opening(answer));
    if (fault === 'hang') return;
    if (fault === 'cut') return response.destroy();
    if (fault === 'error') await send([error]);
    const calls = (answer.calls ?? []).map(([name, input], index) => ({
      id: `call_${number}_${index}`,
      name,
      input: typeof input === 'string' ? input : JSON.stringify(input),
    }));
    if (!fault) await send(format.closing(answer, calls));
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { requests, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

const blocksOf = ({ content }) => (typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []));

/** The results of tools in a request of either format, as text. */
export const toolResults = ({ messages }) =>
  messages.flatMap((message) =>
    message.role === 'tool'
      ? message.content
      : blocksOf(message).flatMap(({ type, content }) => (type === 'tool_result' ? content : [])),
  );

/** The words in a request of either format, as `role: text`, without the system prompt. */
export const said = ({ messages }) =>
  messages
    .filter(({ role }) => role === 'user' || role === 'assistant')
    .flatMap((message) => blocksOf(message).flatMap(({ text }) => (text ? `${message.role}: ${text}` : [])));

/** The tools that a request of either format offers. */
export const offered = ({ tools }) => tools.map((tool) => tool.function ?? { ...tool, parameters: tool.input_schema });
