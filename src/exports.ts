/** Everything that `baton-a2a` exports, except `loadAgent`, which index.ts builds from this list. */
export {
  complete,
  defineAgent,
  defineLimit,
  defineSkill,
  fromExecutor,
  TaskFailed,
  TaskRejected,
  TimedOut,
  type Agent,
  type AgentRequest,
  type ApprovalOptions,
  type ArtifactOptions,
  type AskOptions,
  type CallOptions,
  type Completion,
  type Decision,
  type ExecutorOptions,
  type FailureDetails,
  type Limit,
  type LimitDefinition,
  type Received,
  type ReceiveOptions,
  type Schedule,
  type Signal,
  type Skill,
  type StepContext,
  type StepOptions,
  type TaskHandle,
  type Turn,
} from './agent/index.js';
export {
  CallFailed,
  connect,
  type Auth,
  type CallFailure,
  type Client,
  type ConnectOptions,
  type FailureKind,
  type FollowOptions,
  type PushConfigs,
  type Reply,
  type RequestOptions,
  type Secret,
  type SendOptions,
  type TaskEvents,
  type TlsOptions,
  type TrustedKeys,
} from './client/index.js';
export type { KafkaInbox, KafkaOptions } from './outbox/index.js';
export * from './protocol/index.js';
export {
  mount,
  serve,
  type AuthOptions,
  type LimitOptions,
  type Mounted,
  type MountOptions,
  type Presented,
  type ServeOptions,
  type Server,
} from './server/index.js';
export type { Caller } from './store/entries.js';
export type { Duration, Logger, RetryOptions } from './util/index.js';
export type { ProxyOptions } from './proxy/options.js';
export { proxyAgent } from './proxy/proxy-agent.js';
