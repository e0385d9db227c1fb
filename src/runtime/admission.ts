/**
 * Admission is the one place that decides whether a task may start on this node now. A task starts if:
 *
 * 1. this node runs its agent, and is not stopping;
 * 2. a concurrency slot is free. Tasks in memory and due tasks in the store take turns, and new ones come last;
 * 3. its log fits in the memory budget;
 * 4. it is no suspected poison task, or no other such task is on probation here.
 *
 * Due tasks in the store are served in turn by agent and owner (`store/queues.ts`). Each pool of memory remembers whom it
 * served last, so a task that passes by way of the reserve does not cost the one that waits its turn.
 *
 * The budget has two pools. Tasks enter the main pool strictly in order, so small ones cannot starve a large one, and
 * one that is larger than the pool has it alone. While a task waits for the main pool, smaller ones pass it by way of
 * the reserve. None may take over half of what is left of the reserve, so there is room for a still smaller one.
 *
 * No task keeps a slot or memory for ever while others wait. After its time slice it yields its slot between two steps,
 * or is evicted: parked, and queued again in the store. Eviction also makes room for a child that its parent waits for.
 *
 * A running step cannot be evicted, and may itself be waiting for a task in the queue. So each time that the queue has
 * stalled for a while, one task starts in an overflow pool, outside the budget. It is the newest, because a task that a
 * step has sent is behind those that were waiting already.
 *
 * A poison task is one that kills the process that runs it. Every task that is running has its crash count raised by a
 * crash, so suspected tasks are resumed one at a time, which shows which of them is the cause.
 *
 * The store decides nothing: it finds the due tasks that match the `Eligibility` that it is given.
 */
import { TaskFailed } from '../agent/api/outcomes.js';
import { ProtocolError } from '../protocol/errors.js';
import { LIMITS } from '../protocol/limits.js';
import { POISON_CRASH_COUNT } from '../store/changes.js';
import type { ClaimRequest, Eligibility, TaskRecord } from '../store/contract.js';
import { heapLimit } from '../util/heap.js';
import type { AgentRegistry } from './agent-registry.js';
import { deadlinePassed } from './deadlines.js';
import { MemoryPool, MIN_TASK_BYTES, type Allocation } from './memory-pool.js';
import { ReadQueue } from './read-queue.js';
import { Slots } from './slots.js';

/** A task fails as `crash_loop` at this crash count. */
const MAX_CRASH_COUNT = 5;

/** How long a suspected poison task runs before the next may start. On its last chance, it runs until it progresses. */
const PROBATION_MS = 1000;

/** How long a task keeps its slot while others wait for one, and its memory if it is suspended. */
export const TIME_SLICE_MS = 1000;

/** The same for the memory of a task that works or listens to a remote agent. Evicting such a task costs more. */
const BUSY_TIME_SLICE_MS = 10_000;

/** How long the queue waits for the main pool before a task overflows. Eviction has had its chance by then. */
const STALL_MS = 15_000;

/** An empty overflow pool takes any new task, however small the pool is. Bytes sent over gRPC grow as JSON. */
const MAX_NEW_TASK_BYTES = 2 * LIMITS.bodyBytes;

/** The budget's share of the heap. A task holds up to two copies of its log, and requests need room too. */
const HEAP_SHARE = 1 / 8;
const RESERVE_SHARE = 1 / 5;

export interface AdmissionOptions {
  /** How many tasks may work at once. */
  concurrency?: number;
  /** The total size, in bytes, of the logs of the tasks in memory. The default follows the heap's size. */
  memoryBudget?: number;
  /** Keeps the node to one run: it then starts, fails and delivers nothing of any other. */
  onlyCorrelationId?: string | undefined;
}

/** A claimed task that has been given a slot and memory. */
export interface Admitted {
  task: TaskRecord;
  memory: Allocation;
}

export type ClaimDue = (
  room: Pick<ClaimRequest, 'limit' | 'totalBytes' | 'maxBytes' | 'newestFirst' | 'after'>,
) => Promise<TaskRecord[]>;

export class Admission {
  /** The node is stopping, so no task is accepted or claimed. */
  closed = false;
  readonly reads = new ReadQueue((memory) => this.hasOutgrown(memory));
  /** The most that a task may read at once. Two such reads may be in memory: one that runs alone, and one that outgrew. */
  readonly maxReadBytes: number;
  private readonly slots: Slots;
  private readonly main: MemoryPool;
  private readonly reserve: MemoryPool;
  private readonly overflow: MemoryPool;
  private readonly onlyCorrelationId: string | undefined;
  /** The size of the first due task in the store, while it waits for room in the main pool. */
  private wantedBytes: number | undefined;
  /** When the queue began to wait for the main pool, or a task last overflowed. */
  private stalledAt: number | undefined;
  /** A claim is under way, and may fill the main pool. */
  private claiming = false;
  private readonly servedLast = new Map<MemoryPool, Eligibility['after']>();
  private onProbation: object | undefined;
  private readonly listeners: (() => void)[] = [];

  constructor(
    private readonly agents: AgentRegistry,
    { concurrency = 1000, memoryBudget = heapLimit() * HEAP_SHARE, onlyCorrelationId }: AdmissionOptions,
  ) {
    this.slots = new Slots(concurrency);
    this.main = new MemoryPool(memoryBudget * (1 - RESERVE_SHARE));
    this.reserve = new MemoryPool(memoryBudget * RESERVE_SHARE);
    this.overflow = new MemoryPool(this.main.size);
    this.maxReadBytes = 2 * memoryBudget;
    this.onlyCorrelationId = onlyCorrelationId;
    agents.onAdded(() => this.notify());
  }

  /** A new task would have to queue for a slot. */
  get full(): boolean {
    return this.slots.full;
  }

  /** A task that comes due would have to wait, for a slot or for memory. */
  get congested(): boolean {
    return this.full || this.wantedBytes !== undefined;
  }

  /** Which stored tasks this node may claim now. */
  get eligibility(): Eligibility {
    const { names, versions } = this.agents;
    const after = this.servedLast.get(this.main);
    return { agents: names, versions, poison: !this.onProbation, correlationId: this.onlyCorrelationId, after };
  }

  /** The largest task that may pass one that waits for memory. It is 0 if none may. */
  get maxPassingBytes(): number {
    const half = Math.floor(this.reserve.free / 2);
    return half < MIN_TASK_BYTES ? 0 : half;
  }

  /** Refuses a caller's request while the node is stopping. */
  refuseIfClosed(): void {
    if (this.closed) throw new ProtocolError('UNAVAILABLE', 'The server is stopping. Try again.');
  }

  /** Calls back when a task that is waiting in the store may have become able to start. */
  onRoom(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** Takes a slot and memory for a task that is about to be stored. Undefined means that the task must queue. */
  admitNew({ agent, owner }: Pick<TaskRecord, 'agent' | 'owner'>, bytes: number): Allocation | undefined {
    const inOrder = this.wantedBytes === undefined && !this.claiming && this.fitsMain(bytes);
    if (!inOrder && bytes > this.maxPassingBytes) return undefined;
    if (!this.slots.takeForNew()) return undefined;
    const pool = inOrder ? this.main : this.reserve;
    this.servedLast.set(pool, { agent, owner });
    return pool.allocate(bytes);
  }

  /** Takes the size of the first due task in the store, if there is one, and says whether it must wait for memory. */
  waitsForMemory(bytes: number | undefined): boolean {
    this.wantedBytes = bytes === undefined || this.fitsMain(bytes) ? undefined : bytes;
    if (this.wantedBytes === undefined) this.stalledAt = undefined;
    return this.wantedBytes !== undefined;
  }

  /** Takes up to `most` slots, and has `claim` fill them with due tasks. Undefined means that none was free. */
  async admitDue(most: number, claim: ClaimDue): Promise<Admitted[] | undefined> {
    const [pool, room] =
      this.wantedBytes === undefined ? [this.main, this.main.free] : [this.reserve, this.maxPassingBytes];
    const totalBytes = Math.max(Math.floor(room), MIN_TASK_BYTES);
    const fitting = Math.min(most, Math.floor(totalBytes / MIN_TASK_BYTES));
    const after = this.servedLast.get(pool);
    const admitted = await this.fill(pool, fitting, (limit) => claim({ limit, totalBytes, after }));
    const last = admitted?.at(-1)?.task;
    // A suspected poison task goes out of turn.
    if (last && !isSuspectedPoison(last)) this.servedLast.set(pool, { agent: last.agent, owner: last.owner });
    return admitted;
  }

  /** Has `claim` take one task past the budget, if the queue has stalled. Call it only while a task waits for memory. */
  async admitOverflow(steadyNow: number, claim: ClaimDue): Promise<Admitted[]> {
    const { overflow } = this;
    this.stalledAt ??= steadyNow;
    if (steadyNow - this.stalledAt < STALL_MS || overflow.free <= 0) return [];
    const maxBytes = Math.floor(Math.max(overflow.free, overflow.used === 0 ? MAX_NEW_TASK_BYTES : 0));
    const admitted = await this.fill(overflow, 1, (limit) => claim({ limit, maxBytes, newestFirst: true }));
    if (admitted) this.stalledAt = steadyNow;
    return admitted ?? [];
  }

  /** Notes that no task in the store is waiting for a slot, so new ones may start at once. */
  noneDue(): void {
    this.slots.clearBacklog();
  }

  /** Calls back with a slot for a suspended task in memory, as soon as one is free. */
  requestSlot(granted: () => void): void {
    this.slots.request(granted);
  }

  withdrawRequest(granted: () => void): void {
    this.slots.withdraw(granted);
  }

  releaseSlot(): void {
    this.slots.release();
    if (this.slots.backlog) this.notify();
  }

  releaseMemory(memory: Allocation): void {
    const passingMayResume = memory.pool === this.reserve && this.reserveIsLow;
    memory.release();
    this.reads.advance();
    if (this.wantedBytes !== undefined && (passingMayResume || this.fitsMain(this.wantedBytes))) this.notify();
  }

  /** Whether a task that has had its slot for this long must let another have it. */
  mustYield(heldMs: number): boolean {
    return heldMs >= TIME_SLICE_MS && this.slots.contended;
  }

  /** Whether a task that has been in memory for this long must make room for one that waits for memory. */
  mustEvict({ pool }: Allocation, heldMs: number, busy: boolean): boolean {
    return (pool !== this.reserve || this.reserveIsLow) && heldMs >= (busy ? BUSY_TIME_SLICE_MS : TIME_SLICE_MS);
  }

  /** Whether a task whose log has grown must be evicted. One that is alone or tiny would free nothing of use. */
  hasOutgrown({ pool, bytes }: Allocation): boolean {
    return pool.free < 0 && bytes > MIN_TASK_BYTES && (pool === this.reserve || pool.used > bytes);
  }

  /** Holds other suspected poison tasks back, if the task that is starting is one too. */
  beginProbation(holder: object, task: TaskRecord): void {
    if (!isSuspectedPoison(task)) return;
    this.onProbation = holder;
    if (task.crashCount < MAX_CRASH_COUNT - 1) setTimeout(() => this.endProbation(holder), PROBATION_MS).unref();
  }

  /** Lets the next suspected poison task start, because this task has made progress or has left memory. */
  endProbation(holder: object): void {
    if (this.onProbation !== holder) return;
    this.onProbation = undefined;
    this.notify();
  }

  /** Says why a claimed task must fail instead of running, if it must. */
  refusal({ deadline, crashCount }: TaskRecord, now: number): TaskFailed | undefined {
    if (deadline !== null && deadline <= now) return deadlinePassed();
    if (crashCount < MAX_CRASH_COUNT) return undefined;
    return new TaskFailed(`The task was interrupted ${crashCount} times with no progress in between.`, {
      code: 'crash_loop',
    });
  }

  private async fill(
    pool: MemoryPool,
    most: number,
    claim: (limit: number) => Promise<TaskRecord[]>,
  ): Promise<Admitted[] | undefined> {
    const limit = this.closed ? 0 : this.slots.takeForStore(most);
    if (limit === 0) return undefined;
    let claimed: TaskRecord[] = [];
    this.claiming = true;
    try {
      claimed = await claim(limit);
    } finally {
      this.claiming = false;
      if (claimed.length === limit) this.slots.keepBacklog();
      else this.slots.clearBacklog(limit - claimed.length);
    }
    return claimed.map((task) => ({ task, memory: pool.allocate(task.bytes) }));
  }

  private get reserveIsLow(): boolean {
    return this.reserve.free < this.reserve.size / 4;
  }

  private fitsMain(bytes: number): boolean {
    return this.main.used === 0 || Math.max(bytes, MIN_TASK_BYTES) <= this.main.free;
  }

  private notify(): void {
    for (const listener of this.listeners) listener();
  }
}

function isSuspectedPoison({ crashCount }: TaskRecord): boolean {
  return crashCount >= POISON_CRASH_COUNT;
}
