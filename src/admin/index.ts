/**
 * This folder holds what an operator can see and do across all agents and owners: list tasks, read a task's log, draw
 * a run, count activity and retry deliveries. It knows nothing of HTTP. `server/admin/` gives it routes.
 *
 * Begin with `api.ts`, which declares every result, and then `tasks.ts`. The SQL is in `queries/`.
 * `operations/` has the table of operations behind `baton admin`, and `approvals/` what they and the console's inbox share.
 */
export { listAgents } from './agents.js';
export { listDeliveries, retryDeliveries } from './deliveries.js';
export { throwNotFound } from './not-found.js';
export { Overviews, RANGES } from './overview.js';
export { adminQueries } from './queries/queries.js';
export { Runs } from './runs.js';
export { Tasks } from './tasks.js';
