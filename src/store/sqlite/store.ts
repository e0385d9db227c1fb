/** The store on one SQLite file. Reads run at once, and writes wait for the next shared commit. */
import type { Database } from 'better-sqlite3';
import { batched } from '../batched.js';
import type {
  Change,
  ClaimRequest,
  LogRange,
  NewTask,
  Pruned,
  PruneRequest,
  Refusal,
  Store,
  TaskHead,
  TaskQuery,
  TaskRecord,
  Upcoming,
  Written,
} from '../contract.js';
import type { Logged } from '../entries.js';
import { toRecord } from '../rows.js';
import type { Survey } from '../survey/contract.js';
import { claimTasks, overdueTasks, upcomingWork } from './claims.js';
import { Committer } from './committer.js';
import { SqliteCursors } from './cursors.js';
import { LifeLocks } from './life-locks.js';
import { earlierTasks, listTasks } from './listing.js';
import { forgetNode, reapNodes, registerNode, renewNode } from './nodes.js';
import { pruneTasks, unansweredTasks } from './retention.js';
import { query, statementCache, type Sql } from './statements.js';
import { changeTask, correlatedTasks, createTask, findMessage, findTask, readLog, taskHeads } from './tasks.js';

/** SQLite cannot call back when another process commits, but asking costs microseconds. */
const FOREIGN_POLL = 25;

export class SqliteStore implements Store {
  readonly cursors: SqliteCursors;
  readonly findMessage: Store['findMessage'];
  private readonly sql: Sql;
  private readonly committer: Committer;
  private readonly locks: LifeLocks | undefined;
  private readonly polls: NodeJS.Timeout[] = [];

  constructor(
    private readonly db: Database,
    private readonly now: () => number,
  ) {
    this.sql = statementCache(db);
    this.committer = new Committer(db);
    this.cursors = new SqliteCursors(this.sql, this.committer, now);
    // Most of a lookup's cost is the lock, which the requests of one turn can share.
    const findAll = db.transaction((keys: readonly string[]) => keys.map((key) => findMessage(this.sql, key)));
    this.findMessage = batched((keys) => query(() => findAll(keys)));
    this.locks = db.memory ? undefined : new LifeLocks(db.name);
  }

  create(task: NewTask): Promise<Written | { duplicateOf: string }> {
    return this.committer.commit(() => createTask(this.sql, task, this.now()));
  }

  write(taskId: string, change: Change): Promise<Written | { refused: Refusal }> {
    return this.committer.commit(() => changeTask(this.sql, taskId, change, this.now()));
  }

  get(taskId: string): Promise<TaskRecord | undefined> {
    return query(() => {
      const row = findTask(this.sql, taskId);
      return row && toRecord(row);
    });
  }

  read(taskId: string, range: LogRange = {}): Promise<Logged[]> {
    return query(() => readLog(this.sql, taskId, range));
  }

  list(filter: TaskQuery): Promise<{ tasks: TaskRecord[]; total: number }> {
    // One transaction, or a task that changes state meanwhile could show twice.
    return query(this.db.transaction(() => listTasks(this.sql, filter)));
  }

  async survey(): Promise<Survey> {
    const [{ surveyOn }, { sqliteDialect }] = await Promise.all([
      import('../survey/survey.js'),
      import('./dialect.js'),
    ]);
    return surveyOn(sqliteDialect(this.sql), this.now);
  }

  earlier(taskId: string, limit: number): Promise<TaskRecord[]> {
    return query(() => earlierTasks(this.sql, taskId, limit));
  }

  correlated(id: string): Promise<TaskRecord[]> {
    return query(() => correlatedTasks(this.sql, id));
  }

  heads(taskIds: readonly string[]): Promise<TaskHead[]> {
    return query(() => taskHeads(this.sql, taskIds));
  }

  claim(request: ClaimRequest): Promise<TaskRecord[]> {
    return this.committer.commit(() => claimTasks(this.sql, request, this.now()));
  }

  upcoming(request: Omit<ClaimRequest, 'node' | 'limit'>): Promise<Upcoming> {
    return query(() => upcomingWork(this.sql, request));
  }

  overdue(agents: readonly string[], limit: number, correlationId?: string): Promise<TaskRecord[]> {
    return query(() => overdueTasks(this.sql, { agents, limit, correlationId }, this.now()));
  }

  unanswered(before: number, limit: number): Promise<TaskRecord[]> {
    return query(() => unansweredTasks(this.sql, before, limit));
  }

  prune(request: PruneRequest): Promise<Pruned> {
    return this.committer.commit(() => pruneTasks(this.sql, request, this.now()));
  }

  async join(node: string, life: number): Promise<void> {
    this.locks?.hold(node);
    await this.committer.commit(() => registerNode(this.sql, node, life));
  }

  heartbeat(node: string, life: number): Promise<boolean> {
    return this.committer.commit(() => renewNode(this.sql, node, life));
  }

  async reap(self: string): Promise<number> {
    const { dead, tasks } = await this.committer.commit(() => reapNodes(this.sql, this.locks, self, this.now()));
    for (const node of dead) this.locks?.remove(node);
    return tasks;
  }

  async leave(node: string): Promise<void> {
    await this.committer.commit(() => forgetNode(this.sql, node));
    this.locks?.remove(node);
  }

  onForeignWrite(listener: () => void): void {
    if (this.db.memory) return;
    const version = this.sql<{ data_version: number }>('PRAGMA data_version');
    let seen = version.get()?.data_version;
    const poll = (): void => {
      const before = seen;
      try {
        seen = version.get()?.data_version;
      } catch {
        // The next heartbeat reports a store that stays unreadable.
      }
      if (seen !== before) listener();
    };
    this.polls.push(setInterval(poll, FOREIGN_POLL).unref());
  }

  async close(): Promise<void> {
    for (const poll of this.polls) clearInterval(poll);
    await this.committer.flush();
    this.locks?.letGo();
    this.db.close();
  }
}
