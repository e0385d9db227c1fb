/**
 * A node is one process that runs tasks on a store. This folder puts the runtime's parts and the outbox together, and
 * starts and stops them in order. The server, `baton run` and `testAgent` each start one.
 */
import type { Agent } from '../agent/api/define.js';
import { Throttles } from '../agent/call/back-pressure/throttles.js';
import { AddressGuard } from '../client/http/address-guard.js';
import { CancelSender } from '../outbox/cancel-sender.js';
import { Dispatcher } from '../outbox/dispatcher.js';
import type { Sender } from '../outbox/sender.js';
import { WebhookSender } from '../outbox/webhook-sender.js';
import { ActiveTasks } from '../runtime/active-tasks.js';
import { Admission, type AdmissionOptions } from '../runtime/admission.js';
import { AgentRegistry } from '../runtime/agent-registry.js';
import { reachCallee } from '../runtime/callees.js';
import { Callbacks } from '../runtime/callbacks.js';
import { ClockWatch } from '../runtime/clock-watch.js';
import { CommitFeed, type Observer } from '../runtime/commit-feed.js';
import { ContextQueues } from '../runtime/context-queues.js';
import { FileCollector } from '../runtime/files/collector.js';
import { FileStore, type FileSettings } from '../runtime/files/file-store.js';
import { Healer } from '../runtime/healer.js';
import { Runtime } from '../runtime/index.js';
import { Intake } from '../runtime/intake.js';
import { Lease } from '../runtime/lease.js';
import { Limiter } from '../runtime/limits/limiter.js';
import { OutageLog } from '../runtime/outages.js';
import { Peers } from '../runtime/peers.js';
import { Sweeper, type RetentionOptions } from '../runtime/retention.js';
import { Scheduler } from '../runtime/scheduler.js';
import { ScheduleRunner } from '../runtime/schedules/schedule-runner.js';
import type { RuntimeServices } from '../runtime/services.js';
import { SharedReads } from '../runtime/shared-reads.js';
import type { Store } from '../store/contract.js';
import { featuresInUse } from '../store/features-in-use.js';
import type { OutboxChange } from '../store/outbox.js';
import { systemClock, type Clock } from '../util/clock.js';
import type { Logger } from '../util/logger.js';

/** The outbox entry by which a task's events reach Kafka. */
const KAFKA_ENTRY: OutboxChange = { put: { kind: 'kafka', id: 'events', receiver: 'kafka', target: {}, due: true } };

export interface NodeOptions extends AdmissionOptions, RetentionOptions {
  store: Store;
  agents: Agent[];
  logger: Logger;
  clock?: Clock;
  /** Checks the addresses that callers name. Default: any address is allowed. */
  guard?: AddressGuard;
  /** The address of the node's server, for the URLs of callbacks and files. */
  serverUrl?: string;
  files?: FileSettings | undefined;
  onNeedsServer?: RuntimeServices['onNeedsServer'];
  /** In milliseconds. Users know it as `claimLife`. */
  leaseDuration?: number;
  /** Replays a task after every operation, to test that its agent is deterministic. */
  replayAlways?: boolean;
  inspectStep?: RuntimeServices['inspectStep'];
  taskLogger?: RuntimeServices['taskLogger'];
  observer?: Observer;
  /** Publishes the events of every task that this node accepts. */
  kafka?: Sender | undefined;
}

export interface Node {
  readonly runtime: Runtime;
  readonly services: RuntimeServices;
  /** Whether a new task would have to queue. */
  isFull(): boolean;
  /** Whether nothing will happen until a message comes or the clock moves. */
  isIdle(): boolean;
  /** Gives running steps `grace` milliseconds, hands all tasks over and closes all followers. The store stays open. */
  stop(grace: number): Promise<void>;
}

/** Takes a lease in the store, and starts the tasks and deliveries that are due. */
export async function startNode(options: NodeOptions): Promise<Node> {
  const { kafka, onlyCorrelationId } = options;
  const callbacks =
    options.serverUrl === undefined ? undefined : await Callbacks.open(options.store, options.serverUrl);
  const services = createServices(options, callbacks);
  const { store, feed, lease, admission, limiter, peers, clock, guard, logger } = services;

  const activeTasks = new ActiveTasks(services, (callee, caller) => reachCallee(services, runtime, callee, caller));
  const intake = new Intake(services, activeTasks, { firstTaskId: onlyCorrelationId });
  const runtime: Runtime = new Runtime(services, intake);
  const scheduler = new Scheduler(services, activeTasks);
  const sweeper = new Sweeper(services, options);
  const healer = new Healer(services, onlyCorrelationId);
  const fileCollector = new FileCollector(services);
  const contextQueues = new ContextQueues(services);
  // A node that works on one run has no say in schedules.
  const schedules = new ScheduleRunner(services, onlyCorrelationId === undefined ? options.agents : []);
  const clockWatch = new ClockWatch(services);
  const senders = {
    webhook: new WebhookSender(store, clock, guard),
    cancel: new CancelSender(services, runtime),
    ...(kafka && { kafka }),
  };
  const dispatcher = new Dispatcher(services, senders, onlyCorrelationId);

  // Each heartbeat has the scheduler and the dispatcher poll, which makes up for a lost notification.
  await lease.acquire(activeTasks.report, (claimsLost) => {
    feed.refresh(claimsLost ? undefined : []);
    void clockWatch.check();
    schedules.check();
    featuresInUse(store.dialect).then(
      (inUse) => {
        if (inUse.pauses) healer.check();
        if (inUse.files) fileCollector.check();
        if (inUse.turns) contextQueues.check();
        if (inUse.limits || limiter.used) limiter.check();
      },
      (error: unknown) => services.outages.note(error),
    );
  });
  await clockWatch.check();
  store.onForeignWrite((taskIds, work) => feed.refresh(taskIds, work));
  await limiter.start();
  sweeper.start();
  scheduler.start();
  healer.start();
  contextQueues.start();
  dispatcher.start();
  await schedules.start();

  return {
    runtime,
    services,
    isFull: () => admission.full,
    isIdle: () =>
      scheduler.idle &&
      healer.idle &&
      contextQueues.idle &&
      limiter.idle &&
      schedules.idle &&
      dispatcher.idle &&
      activeTasks.idle,
    async stop(grace) {
      admission.closed = true;
      const swept = sweeper.stop();
      const fired = schedules.stop();
      const collected = fileCollector.stop();
      const healed = healer.stop();
      const graceEndsAt = performance.now() + grace;
      await activeTasks.drain(grace, scheduler.stop());
      await Promise.all([contextQueues.stop(), limiter.stop()]);
      feed.close();
      // The last steps may have left webhooks and cancels to send.
      await dispatcher.stop(graceEndsAt - performance.now());
      await peers.close();
      await Promise.all([swept, fired, collected, healed]);
      await lease.release().catch((error: unknown) => logger.error({ err: error }, 'The store failed.'));
    },
  };
}

function createServices(
  options: NodeOptions,
  callbacks: Callbacks | undefined,
): RuntimeServices & { limiter: Limiter } {
  const { store, logger, clock = systemClock, leaseDuration = 15_000, replayAlways = false } = options;
  const guard = options.guard ?? new AddressGuard('any');
  const agents = new AgentRegistry(options.agents);
  const outages = new OutageLog(logger);
  const feed = new CommitFeed(store, logger);
  feed.observe({ writeFailed: (error) => outages.note(error) });
  if (options.observer) feed.observe(options.observer);
  const lease = new Lease(store, leaseDuration, logger, agents.versions);
  return {
    store,
    feed,
    reads: new SharedReads(),
    lease,
    limiter: new Limiter({ store, feed, lease, clock, logger, outages }),
    admission: new Admission(agents, options),
    agents,
    peers: new Peers(guard),
    throttles: new Throttles(clock),
    guard,
    clock,
    logger,
    outages,
    files: new FileStore(store, options.files),
    serverUrl: options.serverUrl,
    callbacks,
    onNeedsServer: options.onNeedsServer,
    outboxEntry: options.kafka && KAFKA_ENTRY,
    replayAlways,
    inspectStep: options.inspectStep,
    taskLogger: options.taskLogger,
  };
}
