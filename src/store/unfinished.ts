/** The SQL condition for a task that has not ended. `rows.ts` has the states' numbers. */
export const UNFINISHED = 'state IN (1, 2, 6, 8)';
