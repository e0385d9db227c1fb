import { agentAddress } from '../../client/discovery.js';
import { shownUrl } from '../../client/failure.js';
import { describeServer, type Tool } from '../../mcp/index.js';
import type { TraceHeaders } from '../../store/entries.js';
import type { NewOutboxEntry } from '../../store/outbox.js';
import { checkAgent, type Agent } from '../api/define.js';
import type { CallOptions } from '../api/task.js';

/** An agent at an address. With `guard`, every connection to it passes the address guard. */
export interface RemoteCallee extends Pick<CallOptions, 'auth' | 'headers' | 'tls' | 'extensions'> {
  url: string;
  guard?: true | undefined;
  /** Requests go to the origin of `url`, whatever origin the card names. */
  ownOrigin?: true;
}

/** Whom a task calls: an agent at an address, one that runs in this process, or an MCP tool. */
export type Callee = RemoteCallee | { agent: Agent; extensions?: string[] | undefined } | { tool: Tool };

/** A callee, with the trace headers of the call's span. */
export type TracedCallee = Callee & { trace?: TraceHeaders | undefined };

/** The task that a cancel in the outbox is for. A local task has no `url`. */
export interface CancelTarget extends Partial<RemoteCallee> {
  taskId: string;
}

export function calleeOf(agent: string | URL | Agent, options: CallOptions): Callee {
  const { auth, headers, tls, extensions, guard } = options;
  if (typeof agent === 'string' || agent instanceof URL)
    return { url: agentAddress(String(agent)).href, auth, headers, tls, extensions, guard: guard ? true : undefined };
  checkAgent(agent);
  return { agent, extensions };
}

/** Returns the callee's address for the log, without any secret. */
export function endpointOf(callee: Callee): string {
  if ('tool' in callee) return `${describeServer(callee.tool.server)}#${callee.tool.name}`;
  return 'url' in callee ? shownUrl(callee.url) : `local:${callee.agent.name}`;
}

/** Makes the outbox entry that cancels a called task. Unless it is `due`, it is idle until the calling task ends. */
export function cancelEntry(id: string, callee: Callee, taskId: string, due: boolean): NewOutboxEntry {
  const target: CancelTarget = 'url' in callee ? { taskId, ...callee } : { taskId };
  return { kind: 'cancel', id, receiver: 'url' in callee ? new URL(callee.url).origin : 'local', target, due };
}
