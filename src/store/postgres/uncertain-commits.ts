import { newId } from '../../util/ids.js';
import type { Sql } from './sql.js';
import { isRefused } from './pool.js';

/** A statement whose connection was lost may go on running for this long. */
const MAX_STATEMENT_MS = 120_000;

/**
 * A statement that claims work may commit even though its reply is lost. This node would then hold claims that it does
 * not know of, for as long as its lease lasts. So each such statement marks its claims with an id, and the claims of a
 * statement that failed are released when the lease is next renewed.
 */
export class UncertainCommits {
  /** The id of each uncertain statement, with the time at which its claims were first released. */
  private readonly claims = new Map<string, number | undefined>();

  /** Runs a statement that claims work, and remembers its id if it may have committed despite failing. */
  async claiming<T>(statement: (claim: string) => Promise<T>): Promise<T> {
    const claim = newId();
    try {
      return await statement(claim);
    } catch (error) {
      const neverSent = ((error as Error).cause as NodeJS.ErrnoException | undefined)?.syscall === 'connect';
      if (!isRefused(error) && !neverSent) this.claims.set(claim, undefined);
      throw error;
    }
  }

  /** Releases the uncertain claims. It repeats this on later calls, because a statement may still be running. */
  async releaseClaims(sql: Sql, node: string, now: number): Promise<void> {
    const claims = [...this.claims];
    if (claims.length === 0) return;
    await sql(
      `WITH cursors AS (
         UPDATE baton.cursors SET node = NULL, claim = NULL, due_at = $3 WHERE node = $1 AND claim = ANY($2)
       )
       UPDATE baton.tasks SET node = NULL, epoch = epoch + 1, version = version + 1,
         due_at = CASE WHEN paused IS NULL THEN least($3, status_at) END
       WHERE node = $1 AND claim = ANY($2)`,
      [node, claims.map(([claim]) => claim), now],
    );
    for (const [claim, since = performance.now()] of claims) {
      if (performance.now() - since > MAX_STATEMENT_MS) this.claims.delete(claim);
      else this.claims.set(claim, since);
    }
  }
}
