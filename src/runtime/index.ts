/**
 * The runtime runs agents on a store, and knows nothing of HTTP. `src/node/` puts its parts together.
 *
 *   Runtime ──▶ Intake ──▶ ActiveTasks ──▶ ActiveTask ──▶ TaskExecutor      a message becomes a running task
 *               Scheduler ──▶ ActiveTasks                                   a queued or parked task resumes
 *
 * - `runtime.ts` has the operations that callers use. Begin there.
 * - `admission.ts` decides whether a task may start now.
 * - `lease.ts` and `claim.ts` make one node a task's only writer.
 * - `agent-registry.ts` chooses a task's version, `healer.ts` resumes paused tasks, and `retry/` prepares a retry's log.
 * - `commit-feed.ts` carries every write, and tells followers, the scheduler and the outbox of it.
 */
export type { Access } from './access.js';
export { Runtime } from './runtime.js';
