import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import type { Gap } from './checker/history.js';

export const CLAIM_LIFE = 1000;
const START_LIMIT = 60_000;
const PROGRAM = '--expose-gc --import ./chaos/agents/probe.js dist/cli/main.js';
const SERVE = `serve chaos/agents/worker.ts chaos/agents/flow.yaml --claim-life ${CLAIM_LIFE}ms`;

/** What the nodes of a round share. */
export interface Site {
  stage: string;
  v8Flags: string[];
  flags: string[];
  env: Record<string, string>;
  gaps: Gap[];
  crashes: string[];
}

/** One `baton serve` after another, on one port. */
export class Node {
  readonly url: string;
  /** Resolves to the time at which the current process began to serve. */
  ready!: Promise<number>;
  /** As a load balancer would see it: a frozen process counts. */
  serving = false;
  private child!: ChildProcess;
  private lives = 0;

  constructor(
    readonly name: string,
    private readonly port: number,
    private readonly site: Site,
  ) {
    this.url = `http://127.0.0.1:${port}`;
  }

  private get process(): string {
    return `${this.name}.${this.lives}`;
  }

  start(): void {
    const { stage, v8Flags, flags, env, gaps, crashes } = this.site;
    this.lives++;
    const name = this.process;
    const args = [...v8Flags, ...`${PROGRAM} ${SERVE} --port ${this.port}`.split(' '), ...flags];
    // No BATON_* variable of the shell may lead a node to another store or broker.
    const child = spawn(process.execPath, args, {
      cwd: stage,
      env: { ...env, CHAOS_PROCESS: name },
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    });
    this.child = child;

    let [lastLine, joinedAt] = ['', Date.now()];
    createInterface(child.stderr as Readable).on('line', (line) => {
      appendFileSync(join(stage, 'nodes.log'), `${name} ${(lastLine = line)}\n`);
      // A busy machine can starve a heartbeat as a freeze does, and only the process can tell.
      if (!line.includes('taken for dead')) return;
      gaps.push({ kind: 'lapse', process: name, from: joinedAt, to: Date.now() });
      joinedAt = Date.now() - CLAIM_LIFE;
    });

    this.ready = new Promise((resolve, reject) => {
      const limit = setTimeout(() => reject(new Error(`${name} did not start in time.`)), START_LIMIT);
      child.stdout?.on('data', (text) => {
        if (!String(text).includes('Baton is serving')) return;
        clearTimeout(limit);
        this.serving = true;
        resolve(Date.now());
      });
      child.once('close', (code, signal) => {
        clearTimeout(limit);
        const crash = `${name} ended by itself (${signal ?? code}). ${lastLine}`;
        if (!child.killed || signal !== 'SIGKILL') crashes.push(crash);
        reject(new Error(crash));
      });
    });
    this.ready.catch(() => undefined);
  }

  async kill(): Promise<void> {
    // It may have been taken for dead just before, and had no time to say so.
    const from = Date.now() - CLAIM_LIFE;
    this.serving = false;
    if (this.signal('SIGKILL')) await once(this.child, 'close');
    this.site.gaps.push({ kind: 'kill', process: this.process, from, to: Date.now() });
  }

  async freeze(meanwhile: () => Promise<unknown>): Promise<void> {
    const from = Date.now();
    this.signal('SIGSTOP');
    await meanwhile().finally(() => this.signal('SIGCONT'));
    this.site.gaps.push({ kind: 'freeze', process: this.process, from, to: Date.now() });
  }

  signal(signal: NodeJS.Signals): boolean {
    return this.child.kill(signal);
  }

  /** In bytes, after a full collection. */
  async heap(): Promise<number> {
    this.child.send('heap');
    const [bytes] = await once(this.child, 'message', { signal: AbortSignal.timeout(START_LIMIT) });
    return bytes;
  }
}
