/** How many positions each task has in the `log` table. It is well over `LIMITS.logEntries`. */
export const LOG_SPAN = 2 ** 20;
