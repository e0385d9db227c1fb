/**
 * This folder makes any A2A agent durable, by serving an ordinary agent that passes each task on to it. Begin with
 * define.ts. forward.ts is the proxy's `run`, replicas.ts chooses where a task goes, and prepare.ts looks after the card.
 */
export type { ProxyOptions } from './options.js';
export { proxyAgent } from './proxy-agent.js';
