/** The servers that are compared. Each runs in a process of its own, on a fresh store. */
import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';

export interface Contender {
  name: string;
  /** In servers/. */
  script: string;
  onDisk: boolean;
}

export const BATON: Contender = { name: 'Baton on SQLite', script: 'baton.js', onDisk: true };
export const SDK_SQLITE: Contender = { name: 'SDK on SQLite', script: 'sdk.js', onDisk: true };
export const SDK_MEMORY: Contender = { name: 'SDK in memory', script: 'sdk.js', onDisk: false };
/** These need a `db`. */
export const BATON_POSTGRES: Contender = { ...BATON, name: 'Baton on PostgreSQL' };
export const SDK_POSTGRES: Contender = { ...SDK_SQLITE, name: 'SDK on PostgreSQL' };

export interface Running {
  url: string;
  /** Empty unless gRPC was asked for. */
  grpcAddress: string;
  /** Empty unless the options ask for metrics. */
  metricsUrl: string;
  /** After garbage collection. */
  memory(): Promise<NodeJS.MemoryUsage>;
}

/** In the checkout, because the system's temporary folder may be in memory, where a sync costs nothing. */
export function scratchFolder(): string {
  const parent = join(import.meta.dirname, '..', '.baton');
  mkdirSync(parent, { recursive: true });
  return mkdtempSync(join(parent, 'bench-'));
}

/** Serves the agent for as long as `use` takes. */
export async function withServer<T>(
  contender: Contender,
  use: (server: Running) => Promise<T>,
  { grpc = false, options = {}, db = '' } = {},
): Promise<T> {
  const folder = scratchFolder();
  const script = join(import.meta.dirname, 'servers', contender.script);
  const child = fork(
    script,
    [db || (contender.onDisk ? join(folder, 'tasks.db') : ''), grpc ? 'grpc' : '', JSON.stringify(options)],
    {
      execArgv: ['--expose-gc'],
      env: { ...process.env, NODE_ENV: 'production' },
      // Standard output is for the report alone.
      stdio: ['ignore', process.stderr, process.stderr, 'ipc'],
    },
  );
  const exited = once(child, 'exit');
  const discard = (): void => {
    child.kill('SIGKILL');
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  };
  process.once('exit', discard);
  try {
    const addresses = await nextMessage<{ url: string; grpcAddress?: string; metricsUrl?: string }>(child, exited);
    const memory = (): Promise<NodeJS.MemoryUsage> => {
      child.send('memory');
      return nextMessage(child, exited);
    };
    return await use({ grpcAddress: '', metricsUrl: '', ...addresses, memory });
  } catch (cause) {
    throw new Error(`${contender.name}: ${(cause as Error).message}`, { cause });
  } finally {
    process.off('exit', discard);
    discard();
    await exited;
  }
}

async function nextMessage<T>(child: ChildProcess, exited: Promise<unknown>): Promise<T> {
  const died = exited.then(() => Promise.reject(new Error('The server stopped. Its own error is above.')));
  const [message] = (await Promise.race([once(child, 'message'), died])) as [T];
  return message;
}
