/** The file's workers, each made ready to be called. */
import { ROUTING, type RoutedCallOptions } from '../agent/call.js';
import type { Agent } from '../agent/define.js';
import { skillsOf } from '../agent/skills.js';
import type { TaskHandle } from '../agent/task.js';
import type { Auth } from '../client/credentials.js';
import { agentAddress } from '../client/discovery.js';
import type { Reply } from '../client/types.js';
import type { Content } from '../protocol/content.js';
import { SetupError } from '../protocol/errors.js';
import { authOf, variableOf } from './secrets.js';
import type { WorkerSource } from './worker-schema.js';
import type { YamlFile } from './yaml-file.js';

export interface Worker {
  name: string;
  capabilities: string[];
  /** Set if it runs in this process. */
  agent?: Agent;
  call(task: TaskHandle, content: Content, options: RoutedCallOptions): Promise<Reply>;
}

export type AgentLoader = (file: string) => Promise<Agent>;

export async function loadWorkers(sources: WorkerSource[], file: YamlFile, load: AgentLoader): Promise<Worker[]> {
  const workers: Worker[] = [];
  const endpoints = new Map<string, { name: string; auth: string }>();
  for (const [index, { name, capabilities, a2a, agent }] of sources.entries()) {
    const path = ['workers', index];
    if (sources.findIndex((other) => other.name === name) < index) {
      file.report([...path, 'name'], `two workers have the name "${name}". Rename one.`);
    }
    try {
      if (agent !== undefined && !a2a) {
        path.push('agent');
        workers.push({ name, capabilities, ...localWorker(await load(file.beside(agent)), workers) });
      } else if (a2a && agent === undefined) {
        const auth = authOf(a2a.auth, file, [...path, 'a2a', 'auth']);
        path.push('a2a', 'endpoint');
        const url = agentAddress(
          (a2a.endpointConfigKey && process.env[variableOf(a2a.endpointConfigKey)]) || a2a.endpoint,
        );
        claimEndpoint(endpoints, url, name, auth);
        const { skill, streaming } = a2a;
        workers.push({
          name,
          capabilities,
          call: (task, content, options) => task.call(url, content, { ...options, skill, streaming, auth }),
        });
      } else {
        throw new SetupError(`the worker "${name}" needs either "a2a" (a remote agent) or "agent" (a file).`);
      }
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      file.report(path, error.message);
    }
  }
  return workers;
}

/** A capability that is also one of the agent's skills chooses that skill. */
function localWorker(agent: Agent, earlier: Worker[]): Pick<Worker, 'agent' | 'call'> {
  const twin = earlier.find((other) => other.agent?.name === agent.name && other.agent !== agent);
  if (twin) throw new SetupError(`this agent has the name "${agent.name}", as has that of "${twin.name}". Rename one.`);
  return {
    agent,
    call(task, content, options) {
      const skill = skillsOf(agent).find(({ id }) => id === options[ROUTING]?.intent)?.id;
      return task.call(agent, content, { ...options, skill });
    },
  };
}

function claimEndpoint(
  claimed: Map<string, { name: string; auth: string }>,
  url: URL,
  name: string,
  credentials: Auth | undefined,
): void {
  const endpoint = url.origin + url.pathname.replace(/\/\.well-known\/.*|(?<!\/)\/+$/, '');
  const auth = JSON.stringify(credentials ?? null);
  const other = claimed.get(endpoint) ?? { name, auth };
  claimed.set(endpoint, other);
  if (other.auth === auth) return;
  throw new SetupError(
    `"${name}" shares its endpoint with "${other.name}", but not its credentials. Give both the same "auth".`,
  );
}
