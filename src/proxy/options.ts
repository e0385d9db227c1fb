import type { LimitDefinition } from '../agent/api/limit.js';
import type { CallOptions } from '../agent/api/task.js';
import type { Duration } from '../util/duration.js';

/** Options of `proxyAgent`. */
export interface ProxyOptions extends Pick<CallOptions, 'auth' | 'headers' | 'tls'> {
  /** The name under which the agent is served. Default: one that is made from its card. */
  name?: string;
  /** The addresses at which the agent runs. New work goes to the least busy one that is healthy. */
  replicas: string[];
  /** How much work the agent is given, across all replicas and nodes. */
  limit?: LimitDefinition;
  /** What to do with a task that the agent has lost. With the default, `'resend'`, the agent may do its work twice. */
  onLost?: 'resend' | 'fail';
  /** A working task that is silent, or whose replica is down, for this long counts as lost. Default 10 minutes. */
  idleTimeout?: Duration;
}
