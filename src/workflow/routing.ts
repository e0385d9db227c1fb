/** Failover between workers: a capability's workers are tried in order until one returns a valid result. */
import type { CallOptions } from '../agent/api/task.js';
import { MUST_MATCH, ROUTING } from '../agent/call/routed-options.js';
import { fault } from '../agent/replay/faults.js';
import { CallFailed } from '../client/failure.js';
import { replyOf } from '../client/reply.js';
import type { Json } from '../protocol/types.js';
import { isObject } from '../util/json.js';
import type { Blame } from './blame.js';
import { mergeCallSettings, type CompiledCallSettings } from './call-options.js';
import { describeIssues, type Validator } from './json-schemas.js';
import { contentOf, valueOf, type Result, type Scope } from './scope.js';
import type { Worker } from './workers.js';

const DEFAULTS = { ackTimeout: '30s', timeout: '1h' };

export interface Capability extends Pick<CallOptions, 'timeout' | 'ackTimeout' | 'retry'> {
  name: string;
  workers: Worker[];
  payload: Validator;
  result: Validator;
}

export interface RoutedStep {
  name: string;
  blame: Blame;
  settings: CompiledCallSettings;
  /** Whether a replay must send the input that the log records. */
  mustMatch: boolean;
}

/** Why one worker could not do the step. */
interface WorkerFailure {
  worker: string;
  kind: string;
  reason: string;
  message: string;
  /** The data that the worker sent with its failure, or the schema issues of its result. */
  data?: Json;
}

export async function route(routed: RoutedStep, capability: Capability, input: Result, scope: Scope): Promise<Result> {
  const { name: step, blame, mustMatch } = routed;
  const { name: intent, workers, timeout = DEFAULTS.timeout, ackTimeout = DEFAULTS.ackTimeout, retry } = capability;
  const issues = capability.payload(valueOf(input));
  if (issues.length > 0) {
    const reason = `The input of the step "${step}" does not fit the payload schema of "${intent}": ${describeIssues(issues)}.`;
    throw blame(scope, reason, { code: 'invalid_payload', step, issues });
  }

  const ofStep = await routed.settings(scope);
  const failures: WorkerFailure[] = [];
  for (const worker of workers) {
    const settings = mergeCallSettings(await worker.settings?.(scope), ofStep);
    const last = failures.at(-1);
    const routing = { recipient: worker.name, intent, rerouted: last && { from: last.worker, reason: last.message } };
    // The progress is not awaited, so that it is committed in the same write as the call.
    if (!scope.quiet) void scope.task.progress(`${step}: handed to ${worker.name}`);
    const options = { key: worker.name, timeout, ackTimeout, retry, [ROUTING]: routing, [MUST_MATCH]: mustMatch };
    try {
      const { text, data, files } = await worker.call(scope.task, contentOf(input), { ...settings, ...options });
      const resultIssues = capability.result(valueOf({ text, data, files }));
      scope.execution.workerAnswered = true;
      if (resultIssues.length === 0) return { text, data, files };
      const message = `Its result does not fit the schema of "${intent}": ${describeIssues(resultIssues)}.`;
      failures.push({
        worker: worker.name,
        kind: 'semantic',
        reason: 'INVALID_RESULT',
        message,
        data: { issues: resultIssues as [] },
      });
    } catch (error) {
      if (!(error instanceof CallFailed)) throw error;
      const { kind, reason, message, task } = error;
      failures.push({ worker: worker.name, kind, reason, message, data: replyOf({ task }).data });
    }
  }
  const summary = failures.map(({ worker, kind, message }) => `${worker} (${kind}): ${message}`).join(' ');
  const reason = `No worker could do the step "${step}". ${summary}`;
  const details = { code: 'step_failed', step, attempts: failures };
  throw failures.every(refusesInput) ? blame(scope, reason, details) : fault(reason, details);
}

/** Whether a worker has judged its input, as opposed to being down, busy or broken. */
function refusesInput({ reason, data }: WorkerFailure): boolean {
  return reason === 'TASK_REJECTED' && !(isObject(data) && data.retryable === true);
}
