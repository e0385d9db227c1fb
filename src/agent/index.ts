/**
 * This folder is what an agent's author writes against, and the machinery that makes a plain function durable.
 *
 * - `api/` is what authors see. Begin with `api/agent.ts`.
 * - `replay/` calls an agent's function over a task's log. `replay/replayer.ts` explains deterministic replay.
 * - `operations/` has a file for each durable operation. `operations/operations.ts` says how to add one.
 * - `call/` is `task.call`: durable requests to other agents and to MCP tools.
 */
export type { Agent, Skill, TaskHandle } from './api/agent.js';
export { defineAgent, defineSkill } from './api/define.js';
export { fromExecutor, type ExecutorOptions } from './api/from-executor.js';
export { defineLimit, type Limit, type LimitDefinition } from './api/limit.js';
export { complete, TaskFailed, TaskRejected, TimedOut, type Completion, type FailureDetails } from './api/outcomes.js';
export type {
  AgentRequest,
  ApprovalOptions,
  ArtifactOptions,
  AskOptions,
  CallOptions,
  Received,
  ReceiveOptions,
  FileSource,
  StepContext,
  StepOptions,
  TaskLogger,
  Turn,
} from './api/task.js';
export type { Decision, Signal } from '../store/incoming-entries.js';
export type { Schedule } from './api/schedule.js';
