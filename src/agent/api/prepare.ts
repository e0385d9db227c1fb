/** How an agent that depends on something outside its definition is started and stopped with its server. */
import type { Store } from '../../store/contract.js';
import type { Logger } from '../../util/logger.js';
import type { Agent } from './agent.js';

/** Every copy of this package knows the mark. */
export const PREPARE = Symbol.for('baton-a2a.prepare');

export interface PreparedAgent extends Agent {
  /**
   * A server calls this once its store is open, before it builds a card or runs a task. Until it resolves, the agent
   * may change any field, even its name. It resolves to a function that the server calls as it stops.
   */
  [PREPARE]?(server: PreparingServer): Promise<() => Promise<void>>;
}

export interface PreparingServer {
  store: Store;
  logger: Logger;
  /** The URLs at which the server is known to answer. */
  urls: string[];
  /** Builds the agent's cards again, after it has changed its `description` or `card`. */
  cardChanged(): Promise<void>;
}
