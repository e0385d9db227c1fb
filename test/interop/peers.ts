/**
 * Runs the two test programs that are written on each SDK, a client and a server. Both end when their stdin closes.
 *
 * The client takes a call on each line of stdin: `{ id, url, binding, version, operation, request }`. It reads the card
 * at `url`, makes the call, and prints `{ id, value }` for each result or event, then `{ id, done }` or `{ id, error }`.
 * Requests and values pass through the SDK's own types, and are written as 1.0 wire JSON.
 *
 * The server prints its URL. It replies "pong" to "ping", asks a question on "ask", works until it is cancelled on
 * "wait", and streams any other text back word by word. After the word "hold" it prints the text, and waits until a
 * line has come on its stdin. An argument gives its port.
 */
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { EventEmitter, on, once } from 'node:events';
import { createInterface } from 'node:readline';

export type Command = [program: string, ...args: string[]];

export const BINDINGS = ['JSONRPC', 'HTTP+JSON', 'GRPC'];

function start([program, ...args]: Command) {
  const child = spawn(program, args);
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text) => (stderr += text));
  const ended = new AbortController();
  const closed = once(child, 'close').then(() => ended.abort(new Error(`${program} ended.\n${stderr}`)));
  return {
    stdin: child.stdin,
    lines: createInterface(child.stdout),
    signal: ended.signal,
    async stop() {
      child.kill('SIGKILL');
      await closed;
    },
  };
}

export async function startServer(command: Command) {
  const { stdin, lines, signal, stop } = start(command);
  const printed: string[] = [];
  lines.on('line', (line) => printed.push(line));
  const [url] = await once(lines, 'line', { signal });
  return { url, stop, held: () => printed.slice(1), release: () => void stdin.write('\n') };
}

/** A framework's server prints a URL for each of its configurations, as JSON. */
export async function startFramework(command: Command) {
  const { url: urls, stop } = await startServer(command);
  return { urls: JSON.parse(urls), stop };
}

export function startClient(command: Command) {
  const { stdin, lines, signal, stop } = start(command);
  const replies = new EventEmitter().setMaxListeners(0);
  lines.on('line', (line) => {
    const reply = JSON.parse(line);
    replies.emit(reply.id, reply);
  });

  async function* call(fields) {
    const id = randomUUID();
    stdin.write(`${JSON.stringify({ id, ...fields })}\n`);
    // With a signal of its own, any number of calls can listen without a warning.
    for await (const [reply] of on(replies, id, { signal: AbortSignal.any([signal]) })) {
      if (reply.error) throw new Error(reply.error);
      if (reply.done) return;
      yield reply.value;
    }
  }
  return { call, stop };
}
