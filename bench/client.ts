/** JSON-RPC for the scenarios that count requests, where wrk can only count seconds. */
import { randomUUID } from 'node:crypto';
import { createParser } from 'eventsource-parser';
import type { StreamResponse, Task } from '../src/index.js';

export async function call<T>(url: string, method: string, params: object): Promise<T> {
  const response = await post(url, method, params, AbortSignal.timeout(60_000));
  return resultOf(await response.text()) as T;
}

export async function send(url: string, text: string, configuration: object = {}): Promise<Task> {
  const { task } = await call<{ task?: Task }>(url, 'SendMessage', { message: message(text), configuration });
  if (!task) throw new Error(`"${text}" opened no task.`);
  return task;
}

/** Resolves to every event, when the stream ends. */
export async function sendStreaming(url: string, text: string, signal: AbortSignal): Promise<StreamResponse[]> {
  const response = await post(url, 'SendStreamingMessage', { message: message(text) }, signal);
  if (!response.body || !response.headers.get('content-type')?.startsWith('text/event-stream')) {
    throw new Error(`The answer is not a stream: ${await response.text()}`);
  }
  const events: StreamResponse[] = [];
  const parser = createParser({ onEvent: ({ data }) => events.push(resultOf(data) as StreamResponse) });
  for await (const piece of response.body.pipeThrough(new TextDecoderStream())) parser.feed(piece);
  return events;
}

export function message(text: string): object {
  return { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ text }] };
}

function post(url: string, method: string, params: object, signal: AbortSignal): Promise<Response> {
  return fetch(url, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json', 'A2A-Version': '1.0' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
    signal,
  });
}

function resultOf(json: string): unknown {
  const { result } = JSON.parse(json) as { result?: unknown };
  if (result === undefined) throw new Error(`The server answered with an error: ${json}`);
  return result;
}
