/** Starts and stops the servers that are compared. Each has its own process, and a fresh store unless given one. */
import { fork, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

export interface ServerConfig {
  name: string;
  /** A script in servers/, or the command of a program that prints its URL. */
  program: string | [string, ...string[]];
  /** A file, a PostgreSQL URL, or an empty string for memory. */
  db?: string;
  grpc?: boolean;
  /** More options for servers/baton.js. */
  options?: object;
  /** Limits the heap of a script in servers/. */
  heapMegabytes?: number;
}

export const BATON: ServerConfig = { name: 'Baton on SQLite', program: 'baton.js' };
export const SDK_SQLITE: ServerConfig = { name: 'SDK on SQLite', program: 'sdk.js' };
export const SDK_MEMORY: ServerConfig = { name: 'SDK in memory', program: 'sdk.js', db: '' };
export const FLOOR: ServerConfig = { name: 'Fastify alone (the floor)', program: 'floor.js' };
export const batonOnPostgres = (db: string): ServerConfig => ({ ...BATON, name: 'Baton on PostgreSQL', db });
export const sdkOnPostgres = (db: string): ServerConfig => ({ ...SDK_SQLITE, name: 'SDK on PostgreSQL', db });

export interface RunningServer {
  url: string;
  /** The gRPC address, which is empty unless gRPC was asked for. */
  grpcAddress: string;
  /** The URL of the metrics, which is empty unless the options ask for them. */
  metricsUrl: string;
  /** Resolves to the process's resident memory in bytes. Only a script in servers/ can report it. */
  rss(when: 'as it is' | 'after collection' | 'at its peak'): Promise<number>;
  /** Resolves to the milliseconds of CPU time that such a script has used, on all its threads. */
  cpu(): Promise<number>;
}

/**
 * Lends `use` a temporary folder. It is in the checkout, because the system's temporary folder may be in memory, where
 * a sync costs nothing.
 */
export async function withFolder<T>(use: (folder: string) => T | Promise<T>): Promise<T> {
  const parent = join(import.meta.dirname, '..', '.baton');
  mkdirSync(parent, { recursive: true });
  const folder = mkdtempSync(join(parent, 'bench-'));
  const remove = (): void => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  process.once('exit', remove);
  try {
    return await use(folder);
  } finally {
    process.off('exit', remove);
    remove();
  }
}

/** Serves the agent for as long as `use` takes, then kills the process. */
export async function withServer<T>(config: ServerConfig, use: (server: RunningServer) => Promise<T>): Promise<T> {
  const { db } = config;
  if (db === undefined) return withFolder((folder) => withServer({ ...config, db: join(folder, 'tasks.db') }, use));

  const child = start(config, db);
  const exited = once(child, 'exit');
  const next = async <Message>(source: NodeJS.EventEmitter, event: string): Promise<Message> => {
    const died = exited.then(() => Promise.reject(new Error(`${config.name} stopped. Its own error is above.`)));
    return ((await Promise.race([once(source, event), died])) as [Message])[0];
  };
  const rss: RunningServer['rss'] = (when) => {
    child.send(when);
    return next(child, 'message');
  };
  const cpu = async (): Promise<number> => {
    child.send('cpu');
    const { user, system } = await next<NodeJS.CpuUsage>(child, 'message');
    return (user + system) / 1000;
  };
  const kill = (): void => void child.kill('SIGKILL');
  process.prependOnceListener('exit', kill);
  try {
    const addresses = child.stdout
      ? { url: await next<string>(createInterface(child.stdout), 'line') }
      : await next<{ url: string }>(child, 'message');
    return await use({ grpcAddress: '', metricsUrl: '', ...addresses, rss, cpu });
  } finally {
    process.off('exit', kill);
    kill();
    await exited;
  }
}

/** Starts all the servers at once, so that their measurements can be interleaved. */
export function withServers<Key extends string, T>(
  configs: Record<Key, ServerConfig>,
  use: (servers: Record<Key, RunningServer>) => Promise<T>,
): Promise<T> {
  const servers = {} as Record<Key, RunningServer>;
  const startFrom = ([key, ...rest]: Key[]): Promise<T> =>
    key === undefined
      ? use(servers)
      : withServer(configs[key], (server) => {
          servers[key] = server;
          return startFrom(rest);
        });
  return startFrom(Object.keys(configs) as Key[]);
}

function start({ program, grpc, options = {}, heapMegabytes }: ServerConfig, db: string): ChildProcess {
  if (Array.isArray(program)) return spawn(program[0], program.slice(1), { stdio: ['pipe', 'pipe', 'inherit'] });
  return fork(join(import.meta.dirname, 'servers', program), [db, grpc ? 'grpc' : '', JSON.stringify(options)], {
    execArgv: ['--expose-gc', ...(heapMegabytes ? [`--max-old-space-size=${heapMegabytes}`] : [])],
    env: { ...process.env, NODE_ENV: 'production' },
    // Standard output is for the report alone.
    stdio: ['ignore', 2, 2, 'ipc'],
  });
}
