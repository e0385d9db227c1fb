import type { Throttles } from '../agent/call/back-pressure/throttles.js';
import type { LimitRequest, PermitHandle, StepInspector } from '../agent/replay/host.js';
import type { AddressGuard } from '../client/http/address-guard.js';
import type { Store, TaskRecord } from '../store/contract.js';
import type { OutboxChange } from '../store/outbox.js';
import type { Clock } from '../util/clock.js';
import type { Logger } from '../util/logger.js';
import type { Admission } from './admission.js';
import type { AgentRegistry } from './agent-registry.js';
import type { Callbacks } from './callbacks.js';
import type { CommitFeed } from './commit-feed.js';
import type { FileStore } from './files/file-store.js';
import type { Lease } from './lease.js';
import type { OutageLog } from './outages.js';
import type { Peers } from './peers.js';
import type { SharedReads } from './shared-reads.js';

/** What the parts of one node share. */
export interface RuntimeServices {
  store: Store;
  feed: CommitFeed;
  reads: SharedReads;
  lease: Lease;
  admission: Admission;
  limiter: { request(task: TaskRecord, request: LimitRequest): PermitHandle };
  agents: AgentRegistry;
  peers: Peers;
  throttles: Throttles;
  guard: AddressGuard;
  clock: Clock;
  logger: Logger;
  outages: OutageLog;
  files: FileStore;
  /** Only a node that has a server has these two. */
  serverUrl: string | undefined;
  callbacks: Callbacks | undefined;
  /** Is told that a task has asked for a callback's or a file's URL, and was left for a node that has a server. It must stop this one. */
  onNeedsServer: ((problem: string) => void) | undefined;
  /** Is added to the outbox of every new task. */
  outboxEntry: OutboxChange | undefined;
  /** Replays a task after every operation, to test that its agent is deterministic. */
  replayAlways: boolean;
  inspectStep?: StepInspector | undefined;
  taskLogger?: Logger | undefined;
}
