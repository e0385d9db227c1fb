import type { Agent } from '../agent/api/define.js';
import type { ProxyOptions } from './options.js';

/**
 * Defines an agent that passes each task on to another A2A agent, and so makes that one durable. It has the other
 * agent's card, which a server refreshes and stores. It resolves even while the other agent is down.
 *
 * @example
 * ```ts
 * const analyst = await proxyAgent({ replicas: ['http://127.0.0.1:8000'] });
 * await serve({ agents: [analyst] });
 * ```
 */
export async function proxyAgent(options: ProxyOptions): Promise<Agent> {
  // The package exports this function, and most programs have no proxy.
  return (await import('./define.js')).defineProxy(options);
}
