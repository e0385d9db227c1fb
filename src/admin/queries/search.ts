/**
 * Finds the newest tasks that match a filter, across all agents and owners. No one index covers that, so the search first
 * turns the time bounds into a range of keys (the newest task has the highest), and then tries these plans in order:
 *
 * 1. If an index narrows the tasks down to a few, as for a rare tag, caller or code, it reads those.
 * 2. It scans the newest `SCAN_LIMIT_ROWS` keys. That fills the page for any filter that many tasks pass.
 * 3. It reads the smallest range of an index that it can find, however large that is. `indexes.ts` lists the ranges.
 * 4. If that range is of an owner, a context or the tasks in progress, it searches an index by agent and owner instead, a
 *    batch of owners at a time: the index by context if a context is wanted, or else that by state and status time.
 *
 * Each statement's rows are merged into one list of the newest matches. Once that list fills a page, its oldest row is
 * a cutoff: later statements skip everything older.
 */
import type { Dialect } from '../../store/dialect.js';
import { TASK_COLUMNS, toRecord, type TaskRow } from '../../store/rows.js';
import type { Search, SearchPage } from './contract.js';
import { matches, type FilterSql } from './filter.js';
import { matchesIn, SCAN_LIMIT_ROWS, select, smallestRange, type IndexRange, type Selection } from './indexes.js';
import { fromOwnerIndex, ownerBatches, UNINDEXED_KEY, type OwnerBatch } from './time-index.js';

/** A large range of an index is read in parts of this many keys, so that a statement does not block SQLite for long. */
const KEYS_PER_PART = 50_000;
/** How much earlier a task's creation time may be than that of a task with a lower key, since nodes' clocks differ. */
const CLOCK_SKEW_MS = 5000;

export async function searchTasks(db: Dialect, search: Search): Promise<SearchPage> {
  return toPage(await searchRows(db, search), search.limit);
}

/** Finds one row more than a page, which shows whether there is a next page. */
export async function searchRows(db: Dialect, search: Search): Promise<TaskRow[]> {
  const selection = await select(db, search, search.before);
  return selection ? new TaskSearch(db, search, selection).rows() : [];
}

export function toPage(rows: TaskRow[], limit: number): SearchPage {
  return { tasks: rows.slice(0, limit).map(toRecord), next: rows.length > limit ? rows[limit - 1]?.key : undefined };
}

/** Sorts rows by falling key, and keeps the first `count` different ones. */
export function newestRows(rows: TaskRow[], count: number): TaskRow[] {
  return [...new Map(rows.map((row) => [row.key, row])).values()].sort((a, b) => b.key - a.key).slice(0, count);
}

class TaskSearch {
  /** The named parameters of every statement. `low` and `high` close in as the search goes on. */
  private readonly values: Selection['values'] & { wanted: number };
  private readonly filter: FilterSql;
  /** The newest matches so far, by falling key. */
  private newest: TaskRow[] = [];

  constructor(
    private readonly db: Dialect,
    private readonly search: Search,
    private readonly selection: Selection,
  ) {
    this.filter = selection.sql;
    this.values = { ...selection.values, wanted: search.limit + 1 };
  }

  async rows(): Promise<TaskRow[]> {
    const { db, selection, search } = this;
    const { agent, owner, context, low, high } = this.values;
    const few = await smallestRange(db, selection);
    if (few) {
      await this.collect(matchesIn(few, selection), UNINDEXED_KEY);
      return this.newest;
    }

    // With no filter every row matches, so the scan needs no limit.
    const scanFrom = selection.ranges.length === 0 && !search.states ? low : Math.max(low, high - SCAN_LIMIT_ROWS);
    await this.collect(`${db.table('tasks')} WHERE ${matches(this.filter)}`, 'key', { low: scanFrom });
    if (this.cutoff || scanFrom === low) return this.newest;

    this.values.high = scanFrom;
    const [first, second] = selection.ranges;
    const smaller = second && (await smallestRange(db, selection, KEYS_PER_PART));
    const range = smaller ?? (first?.ifLarge === 'owners' ? undefined : first);
    if (range) {
      await this.collectRange(range);
    } else if (context !== undefined) {
      for await (const batch of ownerBatches(db, { agent, owner, context })) await this.collectByContext(batch);
    } else {
      for await (const batch of ownerBatches(db, { agent, owner })) await this.collectByStatus(batch);
    }
    return this.newest;
  }

  private async collectRange(range: IndexRange): Promise<void> {
    const step = range.ifLarge === 'parts' ? KEYS_PER_PART : this.values.high;
    for (let { high } = this.values; high > this.values.low; high -= step) {
      const low = Math.max(high - step, this.values.low);
      await this.collect(matchesIn(range, this.selection), UNINDEXED_KEY, { low, high });
    }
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

  /** Counts the rows that match, but stops at `SCAN_LIMIT_ROWS`. */
  private async countUpToLimit(from: string, values?: object): Promise<number> {
    const text = `SELECT count(*) AS total FROM (SELECT 1 FROM ${from} LIMIT ${SCAN_LIMIT_ROWS}) AS limited`;
    return (await this.db.rows<{ total: number }>(text, { ...this.values, ...values }))[0]?.total ?? 0;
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
    this.newest = newestRows([...this.newest, ...rows], this.values.wanted);
    if (this.cutoff) this.values.low = this.cutoff.key;
  }
}
