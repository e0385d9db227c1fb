import type { Agent } from '../agent/api/define.js';
import { PREPARE, type PreparedAgent } from '../agent/api/prepare.js';
import { digest } from '../util/ids.js';
import { SetupError } from '../util/setup-error.js';
import { fieldsFrom, nameFrom, readAgentCard } from './agent-card.js';
import { checkOptions } from './check-options.js';
import { forwarder } from './forward.js';
import type { ProxyOptions } from './options.js';
import { prepare, type FirstRead } from './prepare.js';

/** Defines a proxy from what the agent says now. If it is down, a server completes the definition from its store. */
export async function defineProxy(options: ProxyOptions): Promise<Agent> {
  checkOptions(options);
  const first = await readFirst(options);
  const name = options.name ?? (first.card ? nameFrom(first.card) : `proxy-${digest(options.replicas.join())}`);
  let forward = forwarder(name, options);
  const proxy: PreparedAgent = {
    name,
    ...fieldsFrom(first.card),
    run: (task) => forward(task),
    async [PREPARE](server) {
      // A program may serve a copy under another name: `{ ...proxy, name }`.
      const given = this === proxy || this.name === name ? options.name : this.name;
      const stop = await prepare(this, { ...options, name: given }, first, server);
      if (this.name !== name) forward = forwarder(this.name, options);
      return stop;
    },
  };
  return proxy;
}

async function readFirst(options: ProxyOptions): Promise<FirstRead> {
  const reads = await Promise.all(
    options.replicas.map((replica) =>
      readAgentCard(replica, options).then(
        (card): FirstRead => ({ card }),
        (error: unknown): FirstRead => ({ error: error as Error }),
      ),
    ),
  );
  const names = [...new Set(reads.flatMap(({ card }) => (card ? JSON.stringify(card.name ?? '') : [])))];
  if (options.name === undefined && names.length > 1) {
    throw new SetupError(
      `Replicas are copies of one agent, but these cards have the names ${names.join(' and ')}. ` +
        'Give each agent its own item of "proxies" in baton.yaml or, if they are copies, give the proxy a name (--name).',
    );
  }
  return reads.find(({ card }) => card) ?? (reads[0] as FirstRead);
}
