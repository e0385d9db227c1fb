/** Finds a step's workers in the directory. The search is a recorded step, so a replay calls the same workers. */
import { TaskFailed } from '../agent/api/outcomes.js';
import type { StepContext } from '../agent/api/task.js';
import { CALL_RETRY } from '../agent/call/call.js';
import { fault } from '../agent/replay/faults.js';
import { isRetryable } from '../client/failure.js';
import type { Candidate, Directory } from '../directory/index.js';
import type { RetryOptions } from '../util/backoff.js';
import type { PackageExports } from './agent-module.js';
import { openDirectory } from './directory.js';
import type { WorkflowSource } from './schema.js';
import type { Scope } from './scope.js';
import { asText, type Template } from './template.js';
import type { Worker } from './workers.js';
import type { YamlFile } from './yaml-file.js';

const MAX_SHOWN_NEED_LENGTH = 200;

export type FindWorkers = (scope: Scope, retry: RetryOptions) => Promise<Worker[]>;

interface Search {
  step: string;
  run: (signal: AbortSignal) => Promise<Candidate[]>;
  /** The start of the error message if the search finds no agent. */
  noMatchMessage: string;
  /** Whether the file counts on a match, as it does when it names a capability. A need may have none. */
  expectsMatch: boolean;
}

export async function openDirectoryWorkers(
  source: WorkflowSource,
  file: YamlFile,
  packageExports: PackageExports,
): Promise<DirectoryWorkers> {
  return new DirectoryWorkers(await openDirectory(source, file, packageExports));
}

export class DirectoryWorkers {
  constructor(private readonly directory: Directory) {}

  byCapability(step: string, capability: string): FindWorkers {
    const search: Search = {
      step,
      run: (signal) => this.directory.findByCapability(capability, signal),
      noMatchMessage: `No agent in the directory offers "${capability}"`,
      expectsMatch: true,
    };
    return (scope, retry) => this.workers(search, scope, retry);
  }

  byNeed(step: string, template: Template): FindWorkers {
    return async (scope, retry) => {
      const need = asText(await template(scope));
      const search: Search = {
        step,
        run: async (signal) =>
          (await this.directory.find(need, signal)).map(({ id, skill, score }) => ({ id, skill, score })),
        noMatchMessage: `Nothing in the directory fits ${JSON.stringify(need.slice(0, MAX_SHOWN_NEED_LENGTH))}`,
        expectsMatch: false,
      };
      return this.workers(search, scope, retry);
    };
  }

  private async workers(search: Search, { task }: Scope, given: RetryOptions): Promise<Worker[]> {
    const retry = { ...CALL_RETRY, ...given };
    const chosen = await task.step('directory', (context) => this.choose(search, context, retry.attempts), { retry });
    return chosen.map((offer) => this.workerOf(offer));
  }

  private async choose(
    { step, run, noMatchMessage, expectsMatch }: Search,
    context: StepContext,
    attempts: number,
  ): Promise<Candidate[]> {
    const { signal, attempt, progress } = context;
    const chosen = await run(signal).catch((error: unknown) => {
      if (signal.aborted || (isRetryable(error) && attempt < attempts)) throw error;
      const problem = error instanceof Error ? error.message : String(error);
      const reason = `The step "${step}" could not search the directory. ${problem}`;
      throw fault(reason, { code: 'directory_failed', step });
    });
    for (const warning of this.directory.takeWarnings()) await progress(`warning: ${warning}`);
    if (chosen.length > 0) return chosen;
    const unread = this.directory.countUnread();
    const caveat = unread > 0 ? ` ${unread} of its cards could not be read.` : '';
    const reason = `${noMatchMessage}, for the step "${step}".${caveat}`;
    const details = { code: 'no_agent', step };
    throw expectsMatch || unread > 0 ? fault(reason, details) : new TaskFailed(reason, details);
  }

  private workerOf({ id, skill }: Candidate): Worker {
    const { directory } = this;
    return {
      name: id,
      capabilities: [],
      async call(task, content, options) {
        const { url, auth } = directory.endpointOf(id);
        try {
          const reply = await task.call(url, content, { ...options, skill, auth });
          directory.reportSuccess(id);
          return reply;
        } catch (error) {
          // The report is a step, because otherwise every replay would count the same old failure against the agent.
          if (isRetryable(error)) await task.step(`pass over ${id}`, () => directory.reportFailure(id));
          throw error;
        }
      },
    };
  }
}
