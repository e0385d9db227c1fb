/** The store on PostgreSQL, in the schema `baton`. */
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
import type { Survey } from '../survey/contract.js';
import { claimTasks, overdueTasks, upcomingWork } from './claims.js';
import { Committer } from './committer.js';
import { PostgresCursors } from './cursors.js';
import type { Database, Sql } from './database.js';
import { Doubts } from './doubts.js';
import { correlatedTasks, earlierTasks, listTasks } from './listing.js';
import { News } from './news.js';
import { forgetNode, reapNodes, registerNode, renewNode } from './nodes.js';
import { findMessages, findTasks, readLogs, taskHeads } from './reads.js';
import { pruneTasks, unansweredTasks } from './retention.js';

export class PostgresStore implements Store {
  readonly cursors: PostgresCursors;
  readonly get = batched((ids: readonly string[]) => findTasks(this.sql, ids));
  readonly findMessage = batched((keys: readonly string[]) => findMessages(this.sql, keys));
  private readonly readLog = batched((ranges: readonly (LogRange & { id: string })[]) => readLogs(this.sql, ranges));
  private readonly sql: Sql;
  private readonly doubts = new Doubts();
  private readonly news: News;
  private readonly committer: Committer;

  constructor(
    private readonly database: Database,
    private readonly now: () => number,
  ) {
    this.sql = database.sql;
    this.news = new News(database);
    this.committer = new Committer(this.sql, this.doubts, now, (taskIds) => this.news.tell(taskIds));
    this.cursors = new PostgresCursors(this.sql, this.committer, this.doubts, now);
  }

  async create(task: NewTask): Promise<Written | { duplicateOf: string }> {
    const written = await this.committer.create(task);
    if (written) return written;
    const duplicateOf = await this.findMessage(task.messageKey);
    // The earlier task may have been pruned just now.
    return duplicateOf === undefined ? this.create(task) : { duplicateOf };
  }

  write(taskId: string, change: Change): Promise<Written | { refused: Refusal }> {
    return this.committer.edit({
      taskId,
      messageKey: change.kind === 'answer' ? change.messageKey : undefined,
      apply: (draft, known, now) => draft?.write(change, known, now) ?? { refused: 'missing' },
    });
  }

  read(taskId: string, range: LogRange = {}): Promise<Logged[]> {
    return this.readLog({ id: taskId, ...range });
  }

  list(query: TaskQuery): Promise<{ tasks: TaskRecord[]; total: number }> {
    return listTasks(this.sql, query);
  }

  async survey(): Promise<Survey> {
    const [{ surveyOn }, { postgresDialect }] = await Promise.all([
      import('../survey/survey.js'),
      import('./dialect.js'),
    ]);
    return surveyOn(postgresDialect(this.sql), this.now);
  }

  earlier(taskId: string, limit: number): Promise<TaskRecord[]> {
    return earlierTasks(this.sql, taskId, limit);
  }

  correlated(id: string): Promise<TaskRecord[]> {
    return correlatedTasks(this.sql, id);
  }

  heads(taskIds: readonly string[]): Promise<TaskHead[]> {
    return taskHeads(this.sql, taskIds);
  }

  claim(request: ClaimRequest): Promise<TaskRecord[]> {
    return this.doubts.claiming((claim) => claimTasks(this.sql, request, claim, this.now()));
  }

  upcoming(request: Omit<ClaimRequest, 'node' | 'limit'>): Promise<Upcoming> {
    return upcomingWork(this.sql, request);
  }

  overdue(agents: readonly string[], limit: number, correlationId?: string): Promise<TaskRecord[]> {
    return overdueTasks(this.sql, { agents, limit, correlationId }, this.now());
  }

  unanswered(before: number, limit: number): Promise<TaskRecord[]> {
    return unansweredTasks(this.sql, before, limit);
  }

  prune(request: PruneRequest): Promise<Pruned> {
    return pruneTasks(this.sql, request, this.now());
  }

  join(node: string, life: number): Promise<void> {
    return registerNode(this.sql, node, life);
  }

  async heartbeat(node: string, life: number): Promise<boolean> {
    const alive = await renewNode(this.sql, node, life);
    await this.doubts.giveBack(this.sql, node, this.now());
    return alive;
  }

  async reap(self: string): Promise<number> {
    const taskIds = await reapNodes(this.sql, self, this.now());
    this.news.tell(taskIds);
    return taskIds.length;
  }

  leave(node: string): Promise<void> {
    return forgetNode(this.sql, node);
  }

  onForeignWrite(listener: (taskIds?: readonly string[]) => void): void {
    this.news.subscribe(listener);
  }

  async close(): Promise<void> {
    await this.committer.flush();
    await this.news.close();
    await this.database.close();
  }
}
