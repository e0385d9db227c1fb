/**
 * Finds the newest tasks that match a filter, across all agents and owners. No index covers that, so the search first
 * turns the time bounds into a range of keys (the newest task has the highest), and then tries three plans in order:
 *
 * 1. If only unusual states are wanted (failed, cancelled, rejected or asking), it reads their partial index, which is
 *    in key order within each state. With another filter too, it does so only if such tasks are few.
 * 2. It scans the newest `SCAN_LIMIT_ROWS` keys. That fills the page for any filter that many tasks pass.
 * 3. It searches the older tasks through an index by agent and owner, a batch of owners at a time. It uses the index by
 *    context if a context is wanted, unless the context is large and the states are rare. Otherwise it uses the index
 *    by state and status time. Paused tasks have an index of their own, which it reads instead.
 *
 * Each statement's rows are merged into one list of the newest matches. Once that list fills a page, its oldest row is
 * a cutoff: later statements skip everything older.
 */
import type { Dialect } from '../../store/dialect.js';
import { STATE_CODES, TASK_COLUMNS, toRecord, type TaskRow } from '../../store/rows.js';
import type { Search, SearchPage } from './contract.js';
import { filterSql, inBounds, keysOf, PAUSED, type FilterSql } from './filter.js';
import { fromOwnerIndex, ownerBatches, UNINDEXED_KEY, type KeyRange, type OwnerBatch } from './time-index.js';

/** A statement can scan or sort this many rows in a few milliseconds. */
const SCAN_LIMIT_ROWS = 5000;
/** How much earlier a task's creation time may be than that of a task with a lower key, since nodes' clocks differ. */
const CLOCK_SKEW_MS = 5000;

/** Whether a state is failed, cancelled, rejected or asking. Those are the states in the index `tasks_unusual`. */
const isUnusual = (code: number): boolean => code > STATE_CODES.TASK_STATE_COMPLETED;

export async function searchTasks(db: Dialect, search: Search): Promise<SearchPage> {
  const { before = Infinity, limit } = search;
  const { low, high } = await keysOf(db, search);
  const rows = await new TaskSearch(db, search, { low, high: Math.min(before, high) }).rows();
  return { tasks: rows.slice(0, limit).map(toRecord), next: rows.length > limit ? rows[limit - 1]?.key : undefined };
}

class TaskSearch {
  /** The named parameters of every statement. `low` and `high` close in as the search goes on. */
  private readonly values: KeyRange & FilterSql['values'] & { wanted: number };
  private readonly filter: FilterSql;
  /** The newest matches so far, by falling key. */
  private newest: TaskRow[] = [];

  constructor(
    private readonly db: Dialect,
    private readonly search: Search,
    keys: KeyRange,
  ) {
    this.filter = filterSql(search);
    // Reading one row more than a page shows whether there is a next page.
    this.values = { ...keys, ...this.filter.values, wanted: search.limit + 1 };
  }

  async rows(): Promise<TaskRow[]> {
    const { agent, owner, context, code, version, low, high } = this.values;
    const byStateAlone = [agent, owner, context, code, version].every((value) => value === undefined);
    if (this.filter.codes.length === 0) return [];

    // Plan 1: the index of unusual states.
    if (
      this.filter.codes.every(isUnusual) &&
      (byStateAlone || (await this.countUpToLimit(`${this.fromUnusualIndex} AND ${this.inStates}`)) < SCAN_LIMIT_ROWS)
    ) {
      for (const state of this.filter.codes)
        await this.collect(`${this.fromUnusualIndex} AND state = ${state} AND ${this.inBounds}`, 'key');
      return this.newest;
    }

    // Plan 2: the newest rows. With no filter every row matches, so the scan needs no limit.
    const scanFrom =
      byStateAlone && !this.search.states && !this.search.paused ? low : Math.max(low, high - SCAN_LIMIT_ROWS);
    await this.collect(`${this.db.table('tasks')} WHERE ${this.inStates} AND ${this.inBounds}`, 'key', {
      low: scanFrom,
    });
    if (this.cutoff || scanFrom === low) return this.newest;

    // Plan 3: the older rows, owner by owner.
    this.values.high = scanFrom;
    if (this.search.paused) {
      const from = `${this.db.table('tasks', 'tasks_paused')} WHERE ${PAUSED} AND ${this.inStates} AND ${this.inBounds}`;
      await this.collect(from, UNINDEXED_KEY);
    } else if (context !== undefined && !(this.search.states && (await this.stateIsRarer(context)))) {
      for await (const batch of ownerBatches(this.db, { agent, owner, context })) await this.collectByContext(batch);
    } else {
      for await (const batch of ownerBatches(this.db, { agent, owner })) await this.collectByStatus(batch);
    }
    return this.newest;
  }

  /** The oldest row of a full page. It is undefined until enough rows have been found. */
  private get cutoff(): TaskRow | undefined {
    return this.newest[this.values.wanted - 1];
  }

  private get inStates(): string {
    return `state IN (${this.filter.codes.join()})`;
  }

  private get inContext(): string {
    return this.values.context === undefined ? '' : 'AND context_id = :context';
  }

  private get inBounds(): string {
    return `${inBounds(this.filter)} ${this.filter.others}`;
  }

  private get fromUnusualIndex(): string {
    return `${this.db.table('tasks', 'tasks_unusual')} WHERE state > ${STATE_CODES.TASK_STATE_COMPLETED}`;
  }

  /** Counts the rows that match, but stops at `SCAN_LIMIT_ROWS`. */
  private async countUpToLimit(from: string, values?: object): Promise<number> {
    const text = `SELECT count(*) AS total FROM (SELECT 1 FROM ${from} LIMIT ${SCAN_LIMIT_ROWS}) AS limited`;
    return (await this.db.rows<{ total: number }>(text, { ...this.values, ...values }))[0]?.total ?? 0;
  }

  /**
   * Whether the context has many tasks and the wanted states have few. No index has both columns, so each task that one
   * index finds costs a row read to check the other. The index that finds fewer tasks is the one to use.
   */
  private async stateIsRarer(context: string): Promise<boolean> {
    if ((await this.countUpToLimit(`${fromOwnerIndex(this.db, context)} TRUE`)) < SCAN_LIMIT_ROWS) return false;
    const { agent, owner } = this.values;
    let total = 0;
    for await (const batch of ownerBatches(this.db, { agent, owner })) {
      total += await this.countUpToLimit(`${this.fromEachOwner(undefined)} AND ${this.inStates}`, batch);
      if (total >= SCAN_LIMIT_ROWS) return false;
    }
    return true;
  }

  private fromEachOwner(context: string | undefined): string {
    return `${this.db.strings(':owners')} AS owners CROSS JOIN ${fromOwnerIndex(this.db, context)} agent = :agent AND owner = value`;
  }

  /**
   * Searches a batch of owners through the index by context, which has each owner's tasks in key order. If one owner
   * fills a page alone, no task older than that page is needed from any owner.
   */
  private async collectByContext(batch: OwnerBatch): Promise<void> {
    const { context } = this.values;
    const matching = `${this.inStates} AND tasks.key >= :low AND tasks.key < :high ${this.filter.others}`;
    const pivot = await this.highestPageEnd(
      `SELECT tasks.key FROM ${fromOwnerIndex(this.db, context)} agent = :agent AND owner = value AND ${matching} ORDER BY tasks.key DESC`,
      batch,
    );
    await this.collect(`${this.fromEachOwner(context)} AND ${matching}`, UNINDEXED_KEY, {
      ...batch,
      low: pivot ?? this.values.low,
    });
  }

  /**
   * Searches a batch of owners through the index by state and status time, which is not in key order. A task's status
   * is never older than the task, so a lower bound on the creation time is also one on the status time: the `floor`.
   */
  private async collectByStatus(batch: OwnerBatch): Promise<void> {
    const floor = (): number => Math.max(this.search.since ?? 0, this.cutoff?.created_at ?? 0) - CLOCK_SKEW_MS;
    const matching = `status_at >= :floor AND ${UNINDEXED_KEY} >= :low AND ${UNINDEXED_KEY} < :high
      ${this.inContext} ${this.filter.others}`;
    const from = `${this.fromEachOwner(undefined)} AND ${this.inStates} AND ${matching}`;
    const total = await this.countUpToLimit(from, { ...batch, floor: floor() });
    if (total === 0) return;
    // If too many tasks match to sort them all, first fill a page from the tasks with the latest statuses. That sets
    // a cutoff, which raises the floor and so rules out nearly all the rest.
    for (const state of total < SCAN_LIMIT_ROWS ? [] : this.filter.codes) {
      const pivot = await this.highestPageEnd(
        `SELECT status_at FROM ${fromOwnerIndex(this.db, undefined)} agent = :agent AND owner = value AND state = :state
         AND ${matching} ORDER BY status_at DESC`,
        { ...batch, state, floor: floor() },
      );
      if (pivot !== undefined)
        await this.collect(`${from} AND state = :state`, UNINDEXED_KEY, { ...batch, state, floor: pivot });
    }
    await this.collect(from, UNINDEXED_KEY, { ...batch, floor: floor() });
  }

  /**
   * Runs the query `ordered` for each owner, takes the value in the last row of its first page, and returns the highest
   * of those. It returns undefined if no owner fills a page alone.
   */
  private async highestPageEnd(ordered: string, values: object): Promise<number | undefined> {
    const [row] = await this.db.rows<{ pivot: number | null }>(
      `SELECT max((${ordered} LIMIT 1 OFFSET :wanted - 1)) AS pivot FROM ${this.db.strings(':owners')} AS owners`,
      { ...this.values, ...values },
    );
    return row?.pivot ?? undefined;
  }

  /** Merges the newest rows of a FROM clause into `newest`, and raises `low` to the cutoff. */
  private async collect(from: string, order: string, values?: object): Promise<void> {
    const rows = await this.db.rows<TaskRow>(
      `SELECT ${TASK_COLUMNS} FROM ${this.db.table('tasks')}
       WHERE key IN (SELECT tasks.key FROM ${from} ORDER BY ${order} DESC LIMIT :wanted)`,
      { ...this.values, ...values },
    );
    const byKey = new Map([...this.newest, ...rows].map((row) => [row.key, row]));
    this.newest = [...byKey.values()].sort((a, b) => b.key - a.key).slice(0, this.values.wanted);
    if (this.cutoff) this.values.low = this.cutoff.key;
  }
}
