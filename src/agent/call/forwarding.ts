/** What a proxy asks of its one call, beyond the public options. `src/proxy/` has the other side. */
import type { CallFailed } from '../../client/failure.js';
import type { TaskIds } from '../../protocol/messages.js';
import type { Message, Metadata, SendMessageRequest } from '../../protocol/types.js';
import type { ExchangeResult } from '../../store/call-entries.js';
import type { Entry, StoredRequest } from '../../store/entries.js';
import { Ending } from '../api/outcomes.js';
import type { Host } from '../replay/host.js';
import type { RemoteCallee } from './callee.js';
import { asOwn } from './relay.js';

/** The key of the metadata by which an agent behind a proxy learns who its caller is. */
const CALLER = 'batonCaller';

/** The addresses at which one agent is served. A replica is named by its address, as the log shows it. */
export interface Replicas {
  /** Resolves to the replica for a new task of a context, or to undefined if none is healthy. */
  choose(contextId: string, host: Host): Promise<string | undefined>;
  callee(replica: string): RemoteCallee;
  /** Counts a task as under way there, until the function that it returns is called. */
  occupy(replica: string): () => void;
  failed(replica: string, error: CallFailed, host: Host): void;
  /** Whether the tasks of this replica have somewhere else to go. */
  hasOther(replica: string): boolean;
}

/** With this, a call sends the caller's own request, waits out any outage, and resolves to the task's `Ending`. */
export interface Forwarding {
  request: StoredRequest;
  caller: string;
  replicas: Replicas;
}

/** The fields of a caller's message that go on to the agent, but for its parts. */
export function forwardedFields(
  { message: { extensions, referenceTaskIds, metadata } }: StoredRequest,
  caller: string,
): Partial<Message> & { metadata: Metadata } {
  return { extensions, referenceTaskIds, metadata: { ...without('inReplyTo', metadata), [CALLER]: caller } };
}

/** Makes the request around a logged message. The tasks that it refers to get the ids that they have at the agent. */
export async function forwardedRequest(
  message: Message,
  { metadata, acceptedOutputModes }: StoredRequest,
  host: Host,
): Promise<SendMessageRequest> {
  const referred = message.referenceTaskIds && (await host.acknowledgements(message.referenceTaskIds));
  return {
    message: referred ? { ...message, referenceTaskIds: referred.flatMap(({ taskId }) => taskId ?? []) } : message,
    metadata: without(CALLER, without('inReplyTo', metadata)),
    configuration: acceptedOutputModes?.length ? { acceptedOutputModes } : undefined,
  };
}

/** Ends our task as the agent ended its own. A Message in place of a task completes it. */
export function endingOf(own: TaskIds, { task, message: reply, statusMetadata }: ExchangeResult): Ending {
  const message = reply ?? task?.status.message;
  const history = task?.history?.flatMap((each) => (each.messageId === message?.messageId ? [] : asOwn(own, each)));
  const entries: Entry[] = [];
  if (history?.length || task?.metadata) entries.push({ type: 'noted', history, metadata: task?.metadata });
  entries.push({
    type: 'ended',
    state: task?.status.state ?? 'TASK_STATE_COMPLETED',
    ...(message && { message: asOwn(own, message) }),
    ...(statusMetadata && { metadata: statusMetadata }),
  });
  return new Ending(entries);
}

function without(key: string, metadata: Metadata = {}): Metadata | undefined {
  const kept = Object.entries(metadata).filter(([name]) => name !== key);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}
