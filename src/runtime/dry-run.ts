/** Replays a log with no effect: no step runs, nobody is called and nothing is written. Code outside steps does run. */
import type { Agent } from '../agent/api/define.js';
import { Throttles } from '../agent/call/back-pressure/throttles.js';
import { ReplayExecution, type DryRunResult } from '../agent/replay/execution.js';
import { never, STOP_REASONS, type Host } from '../agent/replay/host.js';
import { TaskSpans } from '../agent/spans.js';
import { AddressGuard } from '../client/http/address-guard.js';
import type { TaskRecord } from '../store/contract.js';
import type { Logged } from '../store/entries.js';
import { systemClock, type Clock } from '../util/clock.js';
import type { Logger } from '../util/logger.js';

export interface DryRunOptions {
  logger: Logger;
  clock?: Clock;
  /** Gives the dry run up. It then rejects with the signal's reason. */
  signal?: AbortSignal;
}

const ignore = (): void => undefined;
const INERT: Omit<Host, 'clock' | 'logger'> = {
  spans: new TaskSpans(),
  guard: new AddressGuard('any'),
  throttles: new Throttles(systemClock),
  stopping: false,
  closing: new AbortController().signal,
  append: () => Promise.resolve(),
  wake: () => Promise.resolve(),
  yieldSlot: () => false,
  suspend: ignore,
  addToOutbox: ignore,
  report: ignore,
  warn: ignore,
  callbackUrl: () => 'http://localhost/',
  requestPermit: () => ({ end: ignore, endAfter: ignore }),
  conversation: never,
  saveFile: never,
  settleFiles: ignore,
  openFile: never,
  relayedArtifacts: never,
  acknowledgements: never,
  reach: never,
  watchStep: never,
};

export function dryRun(agent: Agent, task: TaskRecord, log: Logged[], options: DryRunOptions): Promise<DryRunResult> {
  const { logger, clock = systemClock, signal } = options;
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => {
      execution.stop(STOP_REASONS.shutdown);
      reject(signal?.reason as Error);
    };
    const execution = new ReplayExecution(agent, task, { ...INERT, clock, logger }, (result) => {
      signal?.removeEventListener('abort', abort);
      resolve(result);
    });
    signal?.addEventListener('abort', abort);
    execution.start(log);
  });
}
