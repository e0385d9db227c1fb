/** Connects a task to what it calls: a remote agent, an MCP tool, or an agent in this process. */
import type { TracedCallee } from '../agent/call/callee.js';
import type { Host } from '../agent/replay/host.js';
import { failure } from '../client/transports/classify.js';
import type { Peer } from '../client/transports/transport.js';
import { ProtocolError } from '../protocol/errors.js';
import type { StreamResponse } from '../protocol/types.js';
import type { Caller } from '../store/entries.js';
import type { Access } from './access.js';
import type { Sent } from './follower.js';
import type { Runtime } from './runtime.js';
import type { RuntimeServices } from './services.js';

/** `caller` owns the calling task, and will own the task that a local agent opens for it. */
export async function reachCallee(
  { peers, agents }: RuntimeServices,
  runtime: Runtime,
  callee: TracedCallee,
  caller: Caller,
): ReturnType<Host['reach']> {
  const { trace } = callee;
  if ('tool' in callee) {
    const session = await peers.tools.reach(callee.tool.server);
    return { call: (input, options) => session.call(callee.tool.name, input, trace, options) };
  }
  if ('url' in callee) {
    const peer = await peers.reach(callee);
    return trace ? peer.withHeaders(trace) : peer;
  }
  return localPeer(runtime, { agent: agents.add(callee.agent), caller, trace, extensions: callee.extensions });
}

/** An agent of this process, behind the same interface as a remote one. */
function localPeer(runtime: Runtime, access: Access): Peer {
  return {
    endpoint: `local:${access.agent.name}`,
    streaming: true,
    async send(request) {
      const sent = await runtime.send(access, request).catch(classify);
      if ('message' in sent) return sent;
      sent.follower.close();
      return { task: await sent.follower.snapshot().catch(classify) };
    },
    stream: (request, signal) => eventsOf(() => runtime.send(access, request), signal),
    subscribe: (id, signal) => eventsOf(async () => ({ follower: await runtime.follow(access, id) }), signal),
    get: ({ id }) => runtime.get(access, id).catch(classify),
    cancel: (id) => runtime.cancel(access, id).catch(classify),
  };
}

async function* eventsOf(open: () => Promise<Sent>, signal: AbortSignal | undefined): AsyncIterable<StreamResponse> {
  const sent = await open().catch(classify);
  if ('message' in sent) {
    yield sent;
    return;
  }
  const { follower } = sent;
  const close = (): void => follower.close();
  signal?.addEventListener('abort', close);
  try {
    let events: StreamResponse[] | undefined = [{ task: await follower.snapshot().catch(classify) }];
    for (; events; events = signal?.aborted ? undefined : await follower.next().catch(classify))
      yield* events.splice(0);
    signal?.throwIfAborted();
  } finally {
    signal?.removeEventListener('abort', close);
    close();
  }
}

/** Any error but a refusal comes from the store, so it is transient. */
function classify(error: unknown): never {
  throw error instanceof ProtocolError
    ? failure(error.reason, error.message)
    : failure('UNAVAILABLE', 'The store failed.');
}
