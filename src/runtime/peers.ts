import { setMaxListeners } from 'node:events';
import type { RemoteCallee } from '../agent/call/callee.js';
import { connectOptions, findCardOf } from '../agent/call/find-card.js';
import { openTransport } from '../client/discovery.js';
import { CallFailed } from '../client/failure.js';
import type { AddressGuard } from '../client/http/address-guard.js';
import type { RemoteTransport } from '../client/transports/remote-transport.js';
import { Sessions } from '../mcp/index.js';
import { unlessAborted } from '../util/abort.js';
import { ExpiringCache } from '../util/expiring-cache.js';

/** Caches connections to remote agents and MCP servers, so that a call need not begin by fetching a card. */
export class Peers {
  private readonly known = new ExpiringCache<Promise<RemoteTransport>>({ maxSize: 1000, maxAge: 60_000 });
  private readonly closer = new AbortController();
  /** Aborts when the process stops. */
  readonly signal: AbortSignal = this.closer.signal;
  readonly tools = new Sessions(this.signal);

  constructor(private readonly guard: AddressGuard) {
    setMaxListeners(0, this.signal);
  }

  /** Tasks share the request for a card, so none of them can abort it. It has a time limit of its own. */
  reach(callee: RemoteCallee): Promise<RemoteTransport> {
    const { url, auth, guard, headers, tls, extensions, ownOrigin } = callee;
    const key = JSON.stringify([url, auth, guard, headers, tls, extensions, ownOrigin]);
    let peer = this.known.get(key);
    if (!peer) {
      this.known.set(key, (peer = this.open(callee)));
      peer.catch(() => this.known.delete(key));
    }
    return peer;
  }

  /** Cancels a remote task. An A2A error is final, so it resolves to the agent's refusal, unless the task is over anyway. */
  async cancel(callee: RemoteCallee, taskId: string, signal: AbortSignal): Promise<CallFailed | undefined> {
    try {
      const peer = await unlessAborted(this.reach(callee), signal);
      await peer.cancel(taskId, signal);
      return undefined;
    } catch (error) {
      if (!(error instanceof CallFailed && error.code !== undefined && error.kind === 'semantic')) throw error;
      return /^TASK_NOT_/.test(error.reason) ? undefined : error;
    }
  }

  close(): Promise<void> {
    this.closer.abort();
    return this.tools.close();
  }

  private async open(callee: RemoteCallee): Promise<RemoteTransport> {
    // gRPC makes its own connections, which the guard could not check.
    const guarded = callee.guard && { through: this.guard.http, bindings: ['JSONRPC', 'HTTP+JSON'] };
    const options = { signal: this.signal, ...guarded };
    return openTransport(await findCardOf(callee, options), { ...connectOptions(callee), ...options });
  }
}
