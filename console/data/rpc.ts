/** The page calls agents as any other caller does, with A2A 1.0 over JSON-RPC. */
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { printable } from '../../src/util/printable.js';
import { ApiError, ServerUnreachable } from './request.js';

const HEADERS = { 'Content-Type': 'application/json', 'A2A-Version': '1.0' };
const MAX_KEPT_RESPONSES = 100;
const TASK_NOT_FOUND = -32001;

export type Method = 'SendMessage' | 'SendStreamingMessage' | 'GetTask' | 'SubscribeToTask' | 'CancelTask';

interface RpcResponse {
  result?: unknown;
  error?: { code: number; message: string };
}

/** One JSON-RPC request, with a record of its responses. */
export class RpcRequest {
  readonly payload: object;
  /** Only the latest responses are kept. `received` counts them all. */
  readonly responses: RpcResponse[] = [];
  received = 0;

  constructor(
    private readonly path: string,
    readonly method: Method,
    params: object,
    private readonly onResponse?: (request: RpcRequest) => void,
  ) {
    this.payload = { jsonrpc: '2.0', id: 1, method, params };
  }

  /**
   * The request as a curl command. The body is a quoted here-document, which the shell does not expand and which,
   * unlike an argument, can hold a large file.
   */
  get curl(): string {
    const url = new URL(this.path, location.href).href.replaceAll("'", '%27');
    const headers = Object.entries(HEADERS).map(([name, value]) => `-H '${name}: ${value}'`);
    const body = printable(JSON.stringify(this.payload));
    return `curl -N '${url}' \\\n  ${headers.join(' ')} \\\n  --data-binary @- <<'JSON'\n${body}\nJSON`;
  }

  /** Sends the request, and resolves to its one result. */
  async send(signal?: AbortSignal): Promise<unknown> {
    return (await this.results(signal).next()).value;
  }

  /** Sends the request, and yields at least one result. It yields none once `signal` has aborted. */
  async *results(signal?: AbortSignal): AsyncGenerator<unknown, void> {
    for await (const response of this.read(signal)) {
      signal?.throwIfAborted();
      this.received += 1;
      if (this.responses.push(response) > MAX_KEPT_RESPONSES) this.responses.shift();
      this.onResponse?.(this);
      const { result, error } = response;
      if (error) throw new ApiError(error.message, error.code === TASK_NOT_FOUND ? 404 : 400);
      yield result;
    }
    if (this.received === 0) throw new ServerUnreachable();
  }

  private async *read(signal?: AbortSignal): AsyncGenerator<RpcResponse> {
    let events: ReadableStreamDefaultReader<{ data: string }> | undefined;
    try {
      const body = JSON.stringify(this.payload);
      const response = await fetch(this.path, { method: 'POST', headers: HEADERS, body, signal });
      if (!response.body || !response.headers.get('Content-Type')?.startsWith('text/event-stream')) {
        yield (await response.json()) as RpcResponse;
        return;
      }
      const text = response.body.pipeThrough(new TextDecoderStream());
      events = text.pipeThrough(new EventSourceParserStream()).getReader();
      for (let event = await events.read(); !event.done; event = await events.read()) {
        yield JSON.parse(event.value.data) as RpcResponse;
      }
    } catch {
      throw new ServerUnreachable();
    } finally {
      // This closes the connection if the reader has stopped early.
      events?.cancel().catch(() => undefined);
    }
  }
}
