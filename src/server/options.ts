import { checkAgent, type Agent } from '../agent/define.js';
import { toMilliseconds, type Duration } from '../protocol/duration.js';
import { SetupError } from '../protocol/errors.js';
import type { Logger } from '../runtime/logger.js';
import { DEFAULT_DB } from '../store/open.js';
import { hostInUrl } from './listener.js';
import { isLoopback } from './local.js';

/** Options of `serve`. */
export interface ServeOptions {
  /** Each lives under `/agents/NAME`. The first also answers at the root. */
  agents: Agent[];
  /** Default 4100. With 0 the system chooses. */
  port?: number;
  /** Serves gRPC too, on this port. */
  grpcPort?: number;
  /** A loopback address. Default 127.0.0.1. */
  host?: string;
  /** The SQLite file. Default `.baton/baton.db`. */
  db?: string;
  /** The path of a PEM private key (EC, RSA or Ed25519) that signs every card. */
  signingKey?: string;
  /** How many tasks work at once; the rest queue. A waiting task does not count. Default 1000. */
  concurrency?: number;
  /** How long this process may be silent before others take its tasks over. Default 15 s. */
  claimLife?: Duration;
  /** How long `close` lets running steps finish. Default 5 s. */
  shutdownGrace?: Duration;
  /** Default: pino, on stderr. */
  logger?: Logger;
}

export interface Settings extends ServeOptions {
  port: number;
  host: string;
  db: string;
  concurrency: number;
  claimLife: number;
  shutdownGrace: number;
}

/** Below this, an ordinary pause would look like a death. */
const SHORTEST_CLAIM_LIFE = 100;

export function settingsFrom(options: ServeOptions): Settings {
  const { agents, port = 4100, host = '127.0.0.1', db = DEFAULT_DB, concurrency = 1000 } = options;
  checkAgents(agents);
  for (const each of [port, options.grpcPort ?? 0]) {
    if (!Number.isInteger(each) || each < 0 || each > 65_535) {
      throw new SetupError(`The port must be a whole number from 0 to 65535, not ${each}.`);
    }
  }
  if (!isLoopback(hostInUrl(host))) {
    throw new SetupError(
      `The server asks for no credentials, so its host must be 127.0.0.1, ::1 or localhost, not ${host}.`,
    );
  }
  if (!Number.isInteger(concurrency) || concurrency < 1) {
    throw new SetupError(`The concurrency must be a whole number from 1 up, not ${concurrency}.`);
  }
  const claimLife = toMilliseconds(options.claimLife ?? '15s', 'claimLife');
  if (claimLife < SHORTEST_CLAIM_LIFE) {
    throw new SetupError(`A claim's life must be at least ${SHORTEST_CLAIM_LIFE} ms, not ${claimLife} ms.`);
  }
  const shutdownGrace = toMilliseconds(options.shutdownGrace ?? '5s', 'shutdownGrace');
  return { ...options, port, host, db, concurrency, claimLife, shutdownGrace };
}

function checkAgents(agents: unknown): void {
  if (!Array.isArray(agents) || agents.length === 0) throw new SetupError('Name an agent: serve({ agents: [agent] }).');
  const names = new Set<string>();
  for (const agent of agents as unknown[]) {
    checkAgent(agent);
    if (names.has(agent.name)) throw new SetupError(`Two agents have the name "${agent.name}". Rename one.`);
    names.add(agent.name);
  }
}
