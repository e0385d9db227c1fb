import type { Callee } from '../agent/callee.js';
import { EXECUTOR, type Agent, type ExecutorAgent } from '../agent/define.js';
import { Execution, STOP_REASONS } from '../agent/execution.js';
import type { AppendOptions, Host, Listening } from '../agent/host.js';
import { failureEntry, TaskFailed } from '../agent/outcomes.js';
import { RunSpans } from '../agent/spans.js';
import type { Turn } from '../agent/task.js';
import type { AddressGuard } from '../client/address-guard.js';
import type { ToolPeer } from '../client/mcp/tool.js';
import type { Peer } from '../client/transport.js';
import type { Clock } from '../protocol/clock.js';
import { isAsking } from '../protocol/states.js';
import { SUSPECT_LOSSES } from '../store/changes.js';
import type { Store, TaskRecord } from '../store/contract.js';
import type { NewCursor } from '../store/cursors.js';
import { finishedOperation, type AcceptedEntry, type Caller, type Entry, type Logged } from '../store/entries.js';
import { Claim, type Holder, type Release } from './claim.js';
import { readConversation } from './conversation.js';
import { ExecutorExecution } from './executor/execution.js';
import type { Feed } from './feed.js';
import type { Logger } from './logger.js';
import type { OutageLog } from './outages.js';
import type { Slots } from './slots.js';

export const FATAL_LOSSES = 5;

/** How long a wait is sat out in memory. It grows with the log, or a replay after each wait would be quadratic. */
const LINGER = { least: 5000, perEntry: 10 };

/** What the runs of one process share. */
export interface Site {
  store: Store;
  feed: Feed;
  slots: Slots;
  clock: Clock;
  guard: AddressGuard;
  logger: Logger;
  outages: OutageLog;
  /** Replay after every operation, to test that an agent bears it. */
  replayAlways: boolean;
  closing: AbortSignal;
  reach(callee: Callee, caller: Caller): Promise<Peer | ToolPeer>;
  /** A run gave up its slot, or is no longer a suspect. */
  roomMade(run: Run): void;
  runEnded(run: Run): void;
}

/** A claimed task in memory. It hosts the agent's code, holds a slot while that works, and parks it for a long wait. */
export class Run implements Host, Holder {
  readonly clock: Clock;
  readonly guard: AddressGuard;
  readonly closing: AbortSignal;
  readonly spans = new RunSpans();
  stopping = false;
  /** The task may be what killed its last processes, until it makes progress. */
  suspect: boolean;
  private readonly claim: Claim;
  private readonly execution: Execution | ExecutorExecution;
  private caller!: Caller;
  private listening: Listening | undefined;
  private holdsSlot = true;
  private slotRequest: (() => void) | undefined;
  private parking: { release: Release; cancel: (() => void) | undefined } | undefined;

  /** The caller has taken a slot for it. */
  constructor(
    agent: Agent,
    task: TaskRecord,
    private readonly site: Site,
  ) {
    this.clock = site.clock;
    this.guard = site.guard;
    this.closing = site.closing;
    this.suspect = task.losses >= SUSPECT_LOSSES;
    // Ahead of the claim, which ends the run at the last entry.
    site.feed.watch(task.id, this.spans);
    this.claim = new Claim(task, this, site);
    const hosted = (agent as ExecutorAgent)[EXECUTOR];
    this.execution = hosted
      ? new ExecutorExecution(hosted, task, this, (query) => this.claim.read(() => query(site.store)))
      : new Execution(agent, task, this);
  }

  get idle(): boolean {
    return !this.holdsSlot && !this.slotRequest && !this.claim.busy && this.listening !== 'remote';
  }

  start(known?: Logged[]): void {
    void this.claim.load(known, (log) => {
      const { task } = this.claim;
      const failure = hopeless(task, this.clock.now());
      if (failure) {
        this.site.logger.warn(
          { taskId: task.id, correlationId: task.correlationId, agent: task.agent },
          failure.message,
        );
        void this.claim.append([failureEntry(task, failure)]);
        return;
      }
      if (task.losses > 0) void this.claim.append([{ type: 'recovered' }]);
      this.caller = (log[0]?.entry as AcceptedEntry).caller;
      this.spans.begin(task, (log[0]?.entry as AcceptedEntry).trace);
      this.execution.start(log);
    });
  }

  /** Starts no more steps, and hands the task over as soon as none is running. */
  windDown(): void {
    this.stopping = true;
    // A message may be on its way, and its acknowledgement belongs in the log.
    if (this.listening === 'remote' && !this.holdsSlot) this.execution.leave();
    else if (this.parking) this.letGo(this.parking.release, STOP_REASONS.shutdown);
    else if (this.slotRequest) this.handOver();
  }

  handOver(): void {
    this.letGo({ after: this.claim.seq, dueAt: this.clock.now(), why: 'handed-over' }, STOP_REASONS.shutdown);
  }

  /** For when the store cannot be told. */
  forget(): void {
    this.claim.end();
  }

  append(entries: Entry[], options?: AppendOptions): Promise<void> {
    return this.claim.append(entries, options).then(() => {
      if (!this.suspect || this.claim.task.losses > 0) return;
      this.suspect = false;
      this.site.roomMade(this);
    });
  }

  rest(wait: number, listening?: Listening): void {
    this.giveSlot();
    this.listening = listening;
    const now = this.clock.now();
    const until = listening ? now : wait;
    const { seq, task } = this.claim;
    const release: Release = { after: seq, dueAt: until === Infinity ? null : Math.max(until, now), why: 'parked' };
    const park = (): void => this.letGo(release, this.stopping ? STOP_REASONS.shutdown : STOP_REASONS.parked);
    // Listening may go on for long, and a suspect must not spend its last chances on other tasks' crashes.
    if (this.stopping || until < now || (listening && task.losses >= SUSPECT_LOSSES)) return park();

    const linger = Math.max(LINGER.least, seq * LINGER.perEntry);
    if (until - now <= linger) this.parking = { release, cancel: undefined };
    // An answer may come at any moment. But a task in memory shares the blame for a crash, so it stays only once.
    else if (isAsking(task.state) && task.losses === 0) {
      this.parking = { release, cancel: this.clock.at(now + linger, park) };
    } else park();
  }

  wake(): Promise<void> {
    this.stayInMemory();
    return new Promise((resolve) => {
      this.slotRequest = () => {
        this.slotRequest = undefined;
        this.holdsSlot = true;
        this.listening = undefined;
        resolve();
      };
      this.site.slots.request(this.slotRequest);
    });
  }

  conversation(limit: number): Promise<Turn[]> {
    return this.claim.read(() => readConversation(this.site.store, this.claim.task.id, limit));
  }

  reach(callee: Callee): Promise<Peer | ToolPeer> {
    return this.site.reach(callee, this.caller);
  }

  owe(cursor: NewCursor): void {
    const { id: taskId, correlationId } = this.claim.task;
    this.site.feed.write(taskId, { kind: 'cursors', cursors: [{ put: cursor }] }).catch((error: unknown) => {
      this.site.logger.error(
        { err: error, taskId, correlationId },
        'The store failed, so a task that this one called goes on.',
      );
    });
  }

  report(error: unknown): void {
    const { id, agent, correlationId } = this.claim.task;
    this.site.logger.error({ err: error, agent, taskId: id, correlationId }, 'The agent threw an error.');
  }

  absorb(entries: Logged[]): void {
    this.execution.absorb(entries);
    if (this.site.replayAlways && entries.some(finishesOperation)) this.execution.leave();
  }

  interrupt(finished: boolean): void {
    this.stop(finished ? STOP_REASONS.ended : STOP_REASONS.lost);
  }

  ended(): void {
    this.site.feed.unwatch(this.claim.task.id, this.spans);
    this.spans.end();
    this.giveSlot();
    this.site.runEnded(this);
  }

  private letGo(release: Release, reason: Error): void {
    this.claim.release(release);
    this.stop(reason);
  }

  private stop(reason: Error): void {
    this.stayInMemory();
    if (this.slotRequest) this.site.slots.withdraw(this.slotRequest);
    this.slotRequest = undefined;
    this.listening = undefined;
    this.execution.stop(reason);
  }

  private stayInMemory(): void {
    this.parking?.cancel?.();
    this.parking = undefined;
  }

  private giveSlot(): void {
    if (!this.holdsSlot) return;
    this.holdsSlot = false;
    this.site.slots.give(1);
    this.site.roomMade(this);
  }
}

export function deadlinePassed(): TaskFailed {
  return new TaskFailed('The deadline passed before the task was done.', { code: 'deadline_exceeded' });
}

function hopeless({ deadline, losses }: TaskRecord, now: number): TaskFailed | undefined {
  if (deadline !== null && deadline <= now) return deadlinePassed();
  if (losses < FATAL_LOSSES) return undefined;
  return new TaskFailed(`The task was interrupted ${losses} times with no progress in between.`, {
    code: 'crash_loop',
  });
}

function finishesOperation({ entry }: Logged): boolean {
  return entry.type === 'answer' || finishedOperation(entry) !== undefined;
}
