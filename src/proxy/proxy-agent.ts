import type { Agent } from '../agent/api/agent.js';
import { defineAgent } from '../agent/api/define.js';
import { findCardOf } from '../agent/call/find-card.js';
import { forwarder } from './forward.js';
import type { ProxyOptions } from './options.js';
import { replicaCallee } from './replicas.js';

export async function proxyAgent(options: ProxyOptions): Promise<Agent> {
  const { card } = await findCardOf(replicaCallee(options.replicas[0] ?? '', options), {});
  const { name = card.name } = options;
  const { skills, capabilities } = card;
  return defineAgent({
    name,
    description: card.description || name,
    card: { skills, capabilities: { extensions: capabilities.extensions } },
    run: forwarder(name, options),
  });
}
