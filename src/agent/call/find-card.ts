import { readSecret } from '../../client/auth/credentials.js';
import { findCard, type DiscoveryOptions, type FoundCard } from '../../client/discovery.js';
import type { AgentInterface } from '../../protocol/card.js';
import type { RemoteCallee } from './callee.js';

/** The options with which to connect to a callee, with its secrets read. */
export function connectOptions({ auth, tls, extensions, headers }: RemoteCallee): DiscoveryOptions {
  const read = Object.entries(headers ?? {}).map(
    ([name, value]) => [name, readSecret(value, `headers.${name}`)] as const,
  );
  return { auth, tls, extensions, headers: headers && Object.fromEntries(read) };
}

/** Makes one attempt to read a callee's card. */
export async function findCardOf(callee: RemoteCallee, options: DiscoveryOptions): Promise<FoundCard> {
  const found = await findCard(callee.url, { ...connectOptions(callee), ...options });
  const overHttp = found.card.supportedInterfaces.filter(({ protocolBinding }) => protocolBinding !== 'GRPC');
  if (!callee.ownOrigin || overHttp.length === 0) return found;
  const { origin } = new URL(callee.url);
  const atOrigin = (each: AgentInterface): AgentInterface => {
    const { pathname, search } = new URL(each.url);
    return { ...each, url: origin + pathname + search };
  };
  // After a redirect, the agent is where that led.
  return found.credentialsOrigin
    ? found
    : { ...found, card: { ...found.card, supportedInterfaces: overHttp.map(atOrigin) } };
}
