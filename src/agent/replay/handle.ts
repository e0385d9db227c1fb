import type { TaskRecord } from '../../store/contract.js';
import type { TaskHandle } from '../api/agent.js';
import type { AgentRequest } from '../api/task.js';
import { approval } from '../operations/approval.js';
import { artifact } from '../operations/artifact.js';
import { ask } from '../operations/ask.js';
import { call } from '../operations/call.js';
import { conversation } from '../operations/conversation.js';
import { followUps } from '../operations/follow-ups.js';
import type { Operations } from '../operations/operations.js';
import { progress } from '../operations/progress.js';
import { callbackUrl, receive } from '../operations/signals.js';
import { sleep } from '../operations/sleep.js';
import { step } from '../operations/step.js';
import { stream } from '../operations/stream.js';
import { withSignal } from '../operations/support/lazy-abort.js';
import { Scope } from '../operations/support/scope.js';
import { tag } from '../operations/tag.js';

const OPERATIONS = Symbol('operations');
const SAME_SIGNALS = Symbol('same signals');
/** The logger is made on first use. All handles share the getter, for the reason that `withSignal` gives. */
const LOG_PROPERTY = {
  enumerable: true,
  configurable: true,
  get(this: { [OPERATIONS]: Operations }): TaskHandle['log'] {
    return this[OPERATIONS].logger;
  },
};

/** Warns in the server's log. It writes nothing to the task's log, and is silent on replay. */
export function warn(task: TaskHandle, fields: object, message: string): void {
  const operations = (task as { [OPERATIONS]?: Operations })[OPERATIONS];
  if (operations && !operations.replayer.replaying) operations.host.warn(fields, message);
}

/** Like `task.scope`, but signals keep their names, so that one step of a workflow can give out the URL of another's. */
export function stepScope(task: TaskHandle, key: string): TaskHandle {
  return (task.scope as (key: string, sameSignals: typeof SAME_SIGNALS) => TaskHandle)(key, SAME_SIGNALS);
}

/** Makes the `task` that an agent's code is given: the request's fields, and a method for each durable operation. */
export function createHandle(
  request: AgentRequest,
  task: TaskRecord,
  input: unknown,
  operations: Operations,
): TaskHandle {
  const { id, correlationId, deadline } = task;

  function handleFor(scope: Scope): TaskHandle {
    const own: Omit<TaskHandle, keyof AgentRequest | 'signal' | 'log'> = {
      id,
      version: task.version,
      input,
      step: (name, body, options) => step(scope, name, body, options),
      stream: (name, source, options) => stream(scope, name, source, options),
      progress: (content) => progress(scope, content),
      artifact: (name, content, options) => artifact(scope, name, content, options),
      sleep: (duration, options) => sleep(scope, duration, options),
      ask: (content, options) => ask(scope, content, options),
      receive: (name, options) => receive(scope, name, options),
      callbackUrl: (name) => callbackUrl(scope, name),
      approval: (content, options) => approval(scope, content, options),
      followUps: () => followUps(scope),
      call: (agent, content, options) =>
        call(scope, { id, correlationId, deadline, metadata: request.metadata }, agent, content, options),
      conversation: (options) => conversation(scope, options),
      tag: (tags) => tag(scope, tags),
      scope: (key, option?: unknown) => handleFor(scope.child(key, option === SAME_SIGNALS)),
    };
    Object.defineProperty(own, OPERATIONS, { value: operations });
    const withLog = Object.defineProperty(own, 'log', LOG_PROPERTY) as typeof own & Pick<TaskHandle, 'log'>;
    return withSignal(Object.assign(withLog, request), operations.abort);
  }

  return handleFor(new Scope(operations));
}
