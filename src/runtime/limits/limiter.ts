/**
 * Limits across tasks, agents and nodes. The store is the authority on who has a permit. A node changes that in a
 * **pass**: it reads the keys on which something has happened, decides in memory, and saves the outcome unless another
 * node was quicker. All that happens during one pass goes into the next, as in a group commit.
 *
 *   request ──room, and nobody waits──▶ held by the node ──the attempt or the call ends──▶ free
 *      │                                 ▲   ▲       │
 *      ▼                                 │   │       │ its node has gone, or its call is parked
 *   waiter ──its turn, in memory here────┘   │       ▼
 *      └─────its turn, elsewhere──────────────────▶ reserved ──its task has ended, or its time is up──▶ free
 *                                            └───────┘ its task asks again
 *
 * Work only starts under a permit that is held, so the limit holds unless a node that was taken for dead goes on working.
 * A held permit ends with its node's lease and a reserved one by the clock, so none can leak. A waiter's row or its
 * reservation goes only once the task is sure to ask again, so no task waits for ever.
 */
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { LimitRequest, PermitHandle } from '../../agent/replay/host.js';
import type { TaskRecord } from '../../store/contract.js';
import { keysByDueTime, keysOf, keysWith, oneWaiterOfEach, type LimitSize } from '../../store/limits.js';
import { digest } from '../../util/ids.js';
import { PollTimer } from '../../util/poll-timer.js';
import { Pass } from './pass.js';
import { Batch, type Fate, type LimitServices, type Ticket } from './tickets.js';

const MAX_DUE_KEYS = 500;
/** How long a step that has been aborted keeps its permit, if its body takes no notice. */
const ABORT_GRACE_MS = 2000;

export class Limiter {
  private readonly sizes = new Map<string, LimitSize>();
  private readonly waiting = new Map<string, Ticket>();
  private readonly held = new Set<number>();
  private readonly returned = new Map<number, Fate>();
  /** The limits whose keys have all been looked at since this node changed their size. */
  private readonly resized = new Set<string>();
  /** The keys that the last pass left with no waiters and plenty of room. */
  private roomy = new Set<string>();
  private batch = new Batch();
  /** What the next pass must first look up: the keys that are due, those with permits, and those with offers. */
  private lookUp = { due: false, permits: false, offered: false };
  private sawReservations = false;
  private lastToken = 0;
  private aborting = 0;
  private readonly passes: PollTimer;
  private readonly dueTimer: PollTimer;

  constructor(private readonly services: LimitServices) {
    const { clock, logger } = services;
    this.passes = new PollTimer(clock, () => this.runPass(), logger);
    this.dueTimer = new PollTimer(clock, () => Promise.resolve().then(() => this.lookUpSoon('due')), logger);
  }

  get idle(): boolean {
    return !this.passes.working && this.aborting === 0;
  }

  /** Whether any task on this node has asked for a limit, whose row a failed pass may have yet to make. */
  get used(): boolean {
    return this.sizes.size > 0;
  }

  async start(): Promise<void> {
    const { feed, store } = this.services;
    feed.observe({
      storeChanged: (work) => work.includes('limits') && this.waiting.size > 0 && this.lookUpSoon('offered'),
      written: ({ entries }) => {
        if (this.sawReservations && entries.at(-1)?.entry.type === 'ended') this.lookUpSoon('permits');
        else if (this.batch.returnedTokens.length > 0) this.passes.now();
      },
    });
    this.check();
    // Only a task's code knows a limit's size, which this deploy may have changed.
    await this.wake(await oneWaiterOfEach(store.dialect));
  }

  /** Call it after each heartbeat, for the permits of nodes that have gone. */
  check(): void {
    this.lookUp.due = true;
    this.lookUpSoon('permits');
  }

  /** Saves the permits that have been returned. */
  async stop(): Promise<void> {
    this.dueTimer.stop();
    if (this.batch.returnedTokens.length > 0) this.passes.now();
    await this.passes.working;
    this.passes.stop();
    await this.passes.working;
  }

  request({ id: task, agent, owner }: TaskRecord, { op, limits, continuing, listener }: LimitRequest): PermitHandle {
    for (const { name, size } of limits) this.sizes.set(name, size);
    const keys = limits.map(({ key }) => key);
    const [id, queue] = [digest(JSON.stringify([task, op, keys])), digest(JSON.stringify([agent, owner, keys]))];
    const waiter = { id, task, op, keys, queue, since: this.services.clock.now() };
    const ticket: Ticket = { waiter, token: ++this.lastToken, continuing, listener };
    this.waiting.set(id, ticket);
    this.batch.arrived.add(ticket);
    this.touch(keys);
    return {
      end: (fate) => this.end(ticket, fate),
      endAfter: (work, fate) => this.endAfter(ticket, work, fate),
    };
  }

  private end(ticket: Ticket, fate: Fate): void {
    const { waiter, token } = ticket;
    if (this.held.delete(token)) {
      this.returned.set(token, fate);
      this.batch.returnedTokens.push(token);
      // Nobody needs the permit yet, so it is saved after the next commit, in one pass with the request that may follow.
      if (fate === 'free' && waiter.keys.every((key) => this.roomy.has(key))) return this.batch.touch(waiter.keys);
    } else if (this.isWaiting(ticket)) {
      this.waiting.delete(waiter.id);
      // A task that will be replayed keeps its row. Without one, it is due at once: it has not been told to wait.
      if (fate === 'offered' || fate === 'kept') return;
      this.batch.withdrawn.push(waiter);
      this.batch.checkReservations = true;
    } else return;
    this.touch(waiter.keys);
  }

  private endAfter(ticket: Ticket, work: Promise<unknown>, fate: Fate): void {
    this.aborting++;
    let timer: NodeJS.Timeout;
    const grace = new Promise((resolve) => (timer = setTimeout(resolve, ABORT_GRACE_MS).unref()));
    void Promise.race([Promise.allSettled([work]), grace]).then(() => {
      clearTimeout(timer);
      this.end(ticket, fate);
      this.aborting--;
    });
  }

  private touch(keys: Iterable<string>): void {
    this.batch.touch(keys);
    this.passes.now();
  }

  private lookUpSoon(which: keyof Limiter['lookUp']): void {
    this.lookUp[which] = true;
    this.passes.now();
  }

  private async runPass(): Promise<void> {
    await nextTurn();
    await this.lookUpKeys();
    const { batch, sizes, waiting, held, returned, services } = this;
    if (batch.keys.size === 0) return;
    this.batch = new Batch();
    const pass = new Pass(services, { node: services.lease.node, sizes, waiting, held, returned }, batch);
    let saved = false;
    try {
      saved = await pass.run();
    } finally {
      if (!saved) this.putBack(batch, pass);
    }
    if (saved) await this.announce(batch, pass);
    else this.passes.now();
  }

  private async lookUpKeys(): Promise<void> {
    const { store, clock } = this.services;
    const { due, permits, offered } = this.lookUp;
    this.lookUp = { due: false, permits: false, offered: false };
    if (permits) this.sawReservations = false;
    if (permits || offered) this.batch.touch(await keysWith(store.limits.dialect, permits ? 'permits' : 'offered'));
    if (due) {
      const first = await keysByDueTime(store.dialect, MAX_DUE_KEYS);
      const now = clock.now();
      this.batch.touch(first.filter((row) => row.due_at <= now).map(({ key }) => key));
      const next = first.find((row) => row.due_at > now)?.due_at;
      this.dueTimer.at(next ?? (first.length === MAX_DUE_KEYS ? now : Infinity));
    }
    this.batch.checkReservations ||= (due || permits) && this.batch.keys.size > 0;
  }

  /** Has the next pass do this one's work. After a failure, that is the next heartbeat's. */
  private putBack(failed: Batch, { ledger }: Pass): void {
    const later = this.batch;
    failed.touch([...later.keys, ...ledger.usages.keys()]);
    for (const ticket of later.arrived) failed.arrived.add(ticket);
    for (const waiter of later.withdrawn) failed.withdrawn.push(waiter);
    for (const token of later.returnedTokens) failed.returnedTokens.push(token);
    failed.checkReservations ||= later.checkReservations;
    this.batch = failed;
  }

  /** Tells the executions what a saved pass has decided, and sees to what follows from it. */
  private async announce(batch: Batch, { granted, queued, soon, toWake, unfinished, ledger }: Pass): Promise<void> {
    for (const token of batch.returnedTokens) this.returned.delete(token);
    for (const ticket of granted) {
      if (this.isWaiting(ticket)) {
        this.waiting.delete(ticket.waiter.id);
        this.held.add(ticket.token);
        ticket.listener('granted');
      } else {
        this.batch.checkReservations = true;
        this.touch(ticket.waiter.keys);
      }
    }
    for (const ticket of batch.queued)
      if (this.isWaiting(ticket)) ticket.listener(soon.has(ticket.waiter.id) ? 'soon' : 'later');
    // Only the next pass, which reads the queue with them in it, can tell how long they will wait.
    for (const ticket of queued) {
      this.batch.queued.add(ticket);
      this.touch(ticket.waiter.keys);
    }
    if (unfinished.size > 0) this.touch(unfinished);
    const roomy = [...ledger.usages.values()].filter(
      ({ hasWaiters, room, permits }) => !hasWaiters && room > permits.size,
    );
    this.roomy = new Set(roomy.map(({ key }) => key));
    this.sawReservations ||= ledger.permits().some(({ reserved }) => reserved);
    this.dueTimer.at(ledger.dueAt);
    this.wake(toWake).catch((error: unknown) => this.services.outages.note(error));

    for (const name of ledger.resized.filter((each) => !this.resized.has(each))) {
      this.resized.add(name);
      this.touch(await keysOf(this.services.store.dialect, name));
    }
  }

  private isWaiting(ticket: Ticket): boolean {
    return this.waiting.get(ticket.waiter.id) === ticket;
  }

  private async wake(taskIds: Iterable<string>): Promise<void> {
    await Promise.all(Array.from(taskIds, (id) => this.services.feed.write(id, { kind: 'wake' })));
  }
}
