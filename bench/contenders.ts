/** The servers that are compared. Each runs in a process of its own, on a fresh store unless it is given one. */
import { fork, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

export interface Contender {
  name: string;
  /** A script in servers/, or the command of a program that prints its URL. */
  program: string | [string, ...string[]];
  /** A file, a PostgreSQL URL, or an empty string for memory. */
  db?: string;
  grpc?: boolean;
  /** For servers/baton.js. */
  options?: object;
}

export const BATON: Contender = { name: 'Baton on SQLite', program: 'baton.js' };
export const SDK_SQLITE: Contender = { name: 'SDK on SQLite', program: 'sdk.js' };
export const SDK_MEMORY: Contender = { name: 'SDK in memory', program: 'sdk.js', db: '' };
export const FLOOR: Contender = { name: 'Fastify alone (the floor)', program: 'floor.js' };
export const batonOnPostgres = (db: string): Contender => ({ ...BATON, name: 'Baton on PostgreSQL', db });
export const sdkOnPostgres = (db: string): Contender => ({ ...SDK_SQLITE, name: 'SDK on PostgreSQL', db });

export interface Running {
  url: string;
  /** Empty unless gRPC was asked for. */
  grpcAddress: string;
  /** Empty unless the options ask for metrics. */
  metricsUrl: string;
  /** The resident bytes of a script's process. */
  rss(when: 'as it is' | 'after collection'): Promise<number>;
}

/** In the checkout, because the system's temporary folder may be in memory, where a sync costs nothing. */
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
export async function withServer<T>(contender: Contender, use: (server: Running) => Promise<T>): Promise<T> {
  const { db } = contender;
  if (db === undefined) return withFolder((folder) => withServer({ ...contender, db: join(folder, 'tasks.db') }, use));

  const child = start(contender, db);
  const exited = once(child, 'exit');
  const next = async <Message>(source: NodeJS.EventEmitter, event: string): Promise<Message> => {
    const died = exited.then(() => Promise.reject(new Error(`${contender.name} stopped. Its own error is above.`)));
    return ((await Promise.race([once(source, event), died])) as [Message])[0];
  };
  const rss: Running['rss'] = (when) => {
    child.send(when);
    return next(child, 'message');
  };
  const kill = (): void => void child.kill('SIGKILL');
  process.prependOnceListener('exit', kill);
  try {
    const addresses = child.stdout
      ? { url: await next<string>(createInterface(child.stdout), 'line') }
      : await next<{ url: string }>(child, 'message');
    return await use({ grpcAddress: '', metricsUrl: '', ...addresses, rss });
  } finally {
    process.off('exit', kill);
    kill();
    await exited;
  }
}

/** Serves them all at once, so that they can be measured in turns. */
export function withServers<Key extends string, T>(
  contenders: Record<Key, Contender>,
  use: (servers: Record<Key, Running>) => Promise<T>,
): Promise<T> {
  const servers = {} as Record<Key, Running>;
  const startFrom = ([key, ...rest]: Key[]): Promise<T> =>
    key === undefined
      ? use(servers)
      : withServer(contenders[key], (server) => {
          servers[key] = server;
          return startFrom(rest);
        });
  return startFrom(Object.keys(contenders) as Key[]);
}

function start({ program, grpc, options = {} }: Contender, db: string): ChildProcess {
  if (Array.isArray(program)) return spawn(program[0], program.slice(1), { stdio: ['pipe', 'pipe', 'inherit'] });
  return fork(join(import.meta.dirname, 'servers', program), [db, grpc ? 'grpc' : '', JSON.stringify(options)], {
    execArgv: ['--expose-gc'],
    env: { ...process.env, NODE_ENV: 'production' },
    // Standard output is for the report alone.
    stdio: ['ignore', 2, 2, 'ipc'],
  });
}
