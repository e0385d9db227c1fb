import { limitName, type NewWaiter, type Permit, type Waiter } from '../../store/limits.js';
import { Ledger } from './ledger.js';
import { checkReservations, reserve } from './reservations.js';
import type { Batch, LimitServices, Ticket, Tickets } from './tickets.js';
import type { Usage } from './usage.js';

/** The most waiters of one key that a pass grants. */
const MAX_GRANTS = 500;
/** How many of a key's next waiters are kept in memory, so that a permit does not lie idle through their replay. */
const LOOKAHEAD = { perPermit: 2, least: 4, most: 50 };
/** Waiters are only woken ahead of their turn while permits come back as quickly as this. */
const BRIEF_HOLD_MS = 2000;

/** One round of decisions: it takes permits back, serves the waiters, and then grants or queues the new requests. */
export class Pass {
  readonly ledger: Ledger;
  /** Once the ledger has been saved: the tickets that have their permit, and those that were given a row. */
  readonly granted = new Set<Ticket>();
  readonly queued = new Set<Ticket>();
  /** The ids of the requests whose turn is near, and of the tasks to wake. */
  readonly soon = new Set<string>();
  readonly toWake = new Set<string>();
  /** The keys that need another pass at once. */
  readonly unfinished = new Set<string>();

  constructor(
    private readonly services: LimitServices,
    private readonly tickets: Tickets,
    private readonly batch: Batch,
  ) {
    this.ledger = new Ledger(services.store, tickets.sizes, services.clock.now());
  }

  /** Resolves to false if it met a conflict, and so had no effect. */
  async run(): Promise<boolean> {
    const { ledger, batch } = this;
    await ledger.load(batch.keys);
    await this.takeBack();
    await this.takeUpReservations();
    if (batch.checkReservations) await checkReservations(ledger, this.services);
    for (const waiter of batch.withdrawn) ledger.removed.set(waiter.id, waiter);

    const watched = new Set([...batch.queued].flatMap(({ waiter }) => waiter.keys));
    // A limit that all share goes first. Otherwise a key's next waiter would always take the permit that its last one left.
    const isShared = ({ key }: Usage): number => Number(key === `${limitName(key)}/`);
    for (const usage of [...ledger.usages.values()].sort((a, b) => isShared(b) - isShared(a))) {
      if (usage.hasWaiters && (usage.room > 0 || watched.has(usage.key))) await this.serve(usage);
    }
    for (const ticket of batch.arrived) this.admit(ticket);
    return ledger.save();
  }

  /** A permit whose holder is not known to be done with it may have a task that counts on it, so it is offered to that. */
  private async takeBack(): Promise<void> {
    const { ledger } = this;
    const { node, held, returned } = this.tickets;
    const ended = ledger
      .permits()
      .filter(
        ({ holder }) => holder && (holder.node === node ? !held.has(holder.token) : !ledger.nodes.has(holder.node)),
      );
    await ledger.load(ended.flatMap(({ keys }) => keys));
    for (const permit of ended) {
      const fate = (permit.holder?.node === node ? returned.get(permit.holder.token) : undefined) ?? 'offered';
      if (fate === 'unused') ledger.replace(permit, reserve(permit, 'offered', ledger.now, false), false);
      else ledger.replace(permit, fate === 'free' ? undefined : reserve(permit, fate, ledger.now, true));
      if (fate === 'offered') this.toWake.add(permit.task);
      if (ledger.now - permit.since < BRIEF_HOLD_MS) for (const usage of ledger.of(permit)) usage.moving = true;
    }
  }

  private async takeUpReservations(): Promise<void> {
    const { ledger } = this;
    const wanted = ledger.permits().filter(({ id, reserved }) => reserved && this.tickets.waiting.has(id));
    await ledger.load(wanted.flatMap(({ keys }) => keys));
    for (const permit of wanted) {
      const ticket = this.tickets.waiting.get(permit.id);
      if (!ticket) continue;
      ledger.replace(permit, undefined);
      this.toWake.delete(permit.task);
      // A step that runs again after a crash is another use. A call that goes on is not.
      const counted = permit.counted === true && ticket.continuing;
      // The limit may have been lowered since the reservation was made.
      if (counted || ledger.of(permit).every(({ room }) => room > 0)) {
        this.grant(ticket, counted);
        // It has a row too if it asked while the node that had the permit still seemed alive.
        ledger.removed.set(permit.id, ticket.waiter);
      } else {
        this.enqueue(ticket);
      }
    }
  }

  /** Gives a key's room to its waiters in turn. One that lacks room under another key is passed over. */
  private async serve(usage: Usage): Promise<void> {
    const { ledger } = this;
    const { concurrency = 0 } = usage.size;
    const lookahead = Math.min(Math.max(concurrency * LOOKAHEAD.perPermit, LOOKAHEAD.least), LOOKAHEAD.most);
    let count = Math.min(Math.max(usage.room, 0), MAX_GRANTS) + lookahead;
    const passedOver = new Set<string>();
    for (let { cursor } = usage; ; count = Math.min(count * 2, MAX_GRANTS)) {
      const page = await this.services.store.limits.waiters(usage.key, cursor, count);
      const waiters = page.filter(({ queue }) => !passedOver.has(queue));
      await ledger.load(waiters.flatMap(({ keys }) => keys));
      const served = waiters.filter((waiter) => this.consider(usage, waiter));
      if (served.length > 0 && usage.room > 0) this.unfinished.add(usage.key);
      if (served.length > 0 || waiters.length === 0 || usage.room <= 0) return;
      for (const queue of new Set(waiters.map((waiter) => waiter.queue))) passedOver.add((cursor = queue));
    }
  }

  /** Says whether the waiter has left the queue. */
  private consider(usage: Usage, waiter: Waiter): boolean {
    const { ledger } = this;
    if (ledger.removed.has(waiter.id)) return true;
    const ticket = this.tickets.waiting.get(waiter.id);
    if (waiter.taskIs !== 'gone' || ticket) {
      if (!ledger.of(waiter).every((other) => other === usage || other.room > 0)) return false;
      if (usage.room <= 0) {
        this.soon.add(waiter.id);
        if (usage.moving && waiter.taskIs === 'parked') this.toWake.add(waiter.task);
        return false;
      }
      usage.cursor = waiter.queue;
      if (ticket) this.grant(ticket, false);
      else this.offer(waiter);
    }
    ledger.removed.set(waiter.id, waiter);
    return true;
  }

  private admit(ticket: Ticket): void {
    const { waiter } = ticket;
    if (this.tickets.waiting.get(waiter.id) !== ticket || this.granted.has(ticket) || this.queued.has(ticket)) return;
    if (this.ledger.of(waiter).every(({ hasWaiters, room }) => !hasWaiters && room > 0)) this.grant(ticket, false);
    else this.enqueue(ticket);
  }

  private enqueue(ticket: Ticket): void {
    this.queued.add(ticket);
    this.ledger.added.push(ticket.waiter);
    for (const usage of this.ledger.of(ticket.waiter)) usage.hasWaiters = true;
  }

  private grant(ticket: Ticket, counted: boolean): void {
    const { id, task, op, keys } = ticket.waiter;
    const holder = { node: this.tickets.node, token: ticket.token };
    const permit: Permit = { id, task, op, keys, since: this.ledger.now, holder, counted: counted || undefined };
    this.ledger.replace(undefined, permit);
    this.granted.add(ticket);
  }

  private offer(waiter: NewWaiter): void {
    this.ledger.replace(undefined, reserve(waiter, 'offered', this.ledger.now, false));
    this.toWake.add(waiter.task);
  }
}
