/** Keeps a proxy from sending its tasks to itself. */
import { TaskRejected } from '../agent/api/outcomes.js';
import { agentAddress } from '../client/discovery.js';
import type { Message } from '../protocol/types.js';
import { SetupError } from '../util/setup-error.js';

/** Bounds a circle whose proxies cannot recognise themselves. */
const MAX_PROXIES = 8;

/** Throws if a replica is plainly the proxy's own address: the root of its server, or its own path there. */
export function refuseOwnAddress(name: string, replicas: string[], serverUrls: string[]): void {
  const own = serverUrls.flatMap((url) => [url, `${url}/agents/${encodeURIComponent(name)}`]).map(comparable);
  const replica = replicas.map(comparable).find((each) => own.includes(each));
  if (replica === undefined) return;
  throw new SetupError(`${replica} is the proxy's own address. Give it the agent's URL, or serve it on another port.`);
}

/**
 * Adds the metadata by which a circle is found that goes through another name or another proxy, like HTTP's `Via`. A message
 * that did not come from a proxy gets none, so an agent behind one proxy sees nothing of this.
 */
export function withVia(message: Message, proxyId: string): Message {
  const { metadata } = message;
  if (metadata?.batonCaller === undefined) return message;
  const via = Array.isArray(metadata.batonVia) ? metadata.batonVia : [];
  if (!via.includes(proxyId) && via.length < MAX_PROXIES) {
    return { ...message, metadata: { ...metadata, batonVia: [...via, proxyId] } };
  }
  throw new TaskRejected("This proxy's tasks come back to it. Its replicas must be the agent's own URLs.", {
    code: 'proxy_loop',
  });
}

function comparable(address: string): string {
  const { origin, pathname } = agentAddress(address);
  const path = pathname.replace(/\/\.well-known\/.*|\/http-card\.json$|(?<!\/)\/+$/, '');
  return origin.replace(/\/\/localhost(?=:|$)/, '//127.0.0.1') + path;
}
