import { LOCAL_CALLEES, type Agent, type Orchestrator } from '../agent/api/define.js';
import type { AgentVersions, TaskRecord } from '../store/contract.js';
import { SetupError } from '../util/setup-error.js';

/**
 * The agents whose tasks this node runs: those that it serves, and those that they call in this process. It may have
 * several versions of one. An agent with no version counts as version 0.
 */
export class AgentRegistry {
  /** Whether the tasks of any agent take turns in their contexts. */
  anyPerContext = false;
  /** Each name's versions, lowest first. */
  private readonly agents = new Map<string, Agent[]>();
  private readonly highest = new Map<string, number>();
  private readonly listeners: (() => void)[] = [];

  constructor(served: Orchestrator[]) {
    for (const agent of served) this.insert(agent);
    for (const agent of served) this.addCallees(agent);
  }

  get names(): string[] {
    return [...this.agents.keys()];
  }

  get versions(): AgentVersions {
    return this.highest;
  }

  /** Finds the code that runs a task: the lowest version of its agent that is not below the task's own. */
  forTask({ agent, version }: Pick<TaskRecord, 'agent' | 'version'>): Agent | undefined {
    return this.agents.get(agent)?.find((each) => versionOf(each) >= version);
  }

  /** Runs this agent's tasks from now on. It returns the first agent that had the name and the version. */
  add(agent: Agent): Agent {
    const known = this.agents.get(agent.name)?.find((each) => each.version === agent.version);
    if (known && known.description !== agent.description) throw duplicateAgent(agent);
    if (known) return known;
    this.insert(agent);
    this.addCallees(agent);
    for (const listener of this.listeners) listener();
    return agent;
  }

  onAdded(listener: () => void): void {
    this.listeners.push(listener);
  }

  private insert(agent: Agent): void {
    const versions = [...(this.agents.get(agent.name) ?? []), agent].sort((a, b) => versionOf(a) - versionOf(b));
    this.agents.set(agent.name, versions);
    this.anyPerContext ||= takesTurns(agent);
    this.highest.set(agent.name, Math.max(...versions.map(versionOf)));
  }

  private addCallees(agent: Orchestrator): void {
    for (const callee of agent[LOCAL_CALLEES] ?? []) this.add(callee);
  }
}

export function takesTurns(agent: Agent): agent is Agent & { perContext: 'queue' | 'interrupt' } {
  return (agent.perContext ?? 'parallel') !== 'parallel';
}

export function versionOf({ version = 0 }: Agent): number {
  return version;
}

/** The highest version of each agent, which is the one that takes new requests, in the order that the names first come. */
export function latestVersions(agents: Agent[]): Agent[] {
  const latest = new Map<string, Agent>();
  const seen = new Set<string>();
  for (const agent of agents) {
    const key = `${versionOf(agent)} ${agent.name}`;
    if (seen.has(key)) throw duplicateAgent(agent);
    seen.add(key);
    if (versionOf(agent) >= versionOf(latest.get(agent.name) ?? agent)) latest.set(agent.name, agent);
  }
  return [...latest.values()];
}

function duplicateAgent({ name, version }: Agent): SetupError {
  return new SetupError(
    version === undefined
      ? `Two agents have the name "${name}". Rename one.`
      : `Two agents have the name "${name}" and the version ${version}. Rename one, or raise its version.`,
  );
}
