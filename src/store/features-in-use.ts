import type { Dialect } from './dialect.js';

export type FeaturesInUse = Record<'pauses' | 'turns' | 'limits' | 'files', number | null>;

/** Which of the checks that follow a heartbeat have any rows to look at. One query spares an idle node the others. */
export async function featuresInUse(db: Dialect): Promise<Partial<FeaturesInUse>> {
  // The order keeps PostgreSQL on each index. Without one it would scan the table, in the hope of an early match.
  const [row] = await db.rows<FeaturesInUse>(
    `SELECT
       (SELECT 1 FROM ${db.table('tasks', 'tasks_paused')} WHERE paused IS NOT NULL ORDER BY paused_at LIMIT 1) AS pauses,
       (SELECT 1 FROM ${db.table('tasks', 'tasks_turn_pending')} WHERE turn_pending IS NOT NULL ORDER BY key LIMIT 1) AS turns,
       (SELECT 1 FROM ${db.table('limits')} LIMIT 1) AS limits,
       (SELECT 1 FROM ${db.table('files', 'files_unsettled')} WHERE state <> 'kept' ORDER BY state LIMIT 1) AS files`,
  );
  return row ?? {};
}
