/**
 * This folder is `baton dev`. Each version of the code gets a process of its own (child.ts), so nothing of the old one
 * is left in memory. This process watches the files and holds the ports, through `node:cluster`. The old process stops
 * only once the new one serves, so no connection is refused, and a version that fails changes nothing. A spare process
 * has loaded Baton in advance, which is most of a start.
 */
import { dirname, relative, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { printable } from '../../util/printable.js';
import { SetupError } from '../../util/setup-error.js';
import { stopSignal } from '../process-handlers.js';
import { ignoreConsoleErrors } from '../terminal/screen.js';
import { DOT_ENV, readDotEnv } from './dot-env.js';
import type { Ports } from './messages.js';
import { ServerProcess, type Outcome } from './server-process.js';
import { foldersUnder, Watcher } from './watcher.js';

/** Packages are not watched, but an install changes one of the last two. */
const ALWAYS_WATCHED = [DOT_ENV, 'baton.yaml', 'baton.yml', 'package.json', 'node_modules/.package-lock.json'];

/** `args` are the command's own. Each process parses them again, since `.env` may hold the variables of flags. */
export async function dev(files: string[], args: string[]): Promise<never> {
  ignoreConsoleErrors();
  const supervisor = new Supervisor(files, args);
  process.on('exit', () => supervisor.kill());
  const stop = stopSignal();
  supervisor.reload([]);
  await stop;
  await supervisor.stop();
  process.exit(0);
}

class Supervisor {
  private readonly watcher = new Watcher((paths) => this.reload(paths));
  private readonly processes = new Set<ServerProcess>();
  private spare: ServerProcess | undefined;
  private loading: ServerProcess | undefined;
  private serving: ServerProcess | undefined;
  private nodeVariables: Record<string, string> = {};
  private ports: Ports = {};
  private banner = '';
  private failure = '';
  private folders = new Set<string>();
  private stopping = false;

  constructor(
    private readonly files: string[],
    private readonly args: string[],
  ) {}

  reload(changed: string[]): void {
    if (this.stopping) return;
    // It has read files that are now out of date, and it may hang on them.
    void this.loading?.stop();
    this.loading = undefined;
    const edited = changed.filter((path) => !this.folders.has(path));
    // An error is shown again after each edit, but not for each new file in a folder.
    if (edited.length > 0) this.failure = '';
    void this.load(edited);
  }

  async stop(): Promise<void> {
    this.stopping = true;
    this.spare?.kill();
    this.loading = this.serving = undefined;
    await Promise.all(Array.from(this.processes, (each) => each.stop()));
  }

  kill(): void {
    for (const each of this.processes) each.kill();
  }

  private async load(edited: string[]): Promise<void> {
    const startedAt = Date.now();
    const read = new Set<string>();
    const watch = (paths: string[], readAfter = startedAt): void => {
      for (const path of paths) read.add(path);
      for (const path of paths) this.watcher.add(path, Math.max(readAfter, startedAt));
    };
    watch([...ALWAYS_WATCHED, ...this.files].map((file) => resolve(file)));

    let variables: Record<string, string>;
    try {
      variables = readDotEnv();
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      this.showFailure(error.message);
      return;
    }
    const next = (this.loading = this.takeSpare(variables));
    const outcome = await next.start({ type: 'start', args: this.args, variables, ports: this.ports }, watch);
    if (this.loading !== next) return;
    this.loading = undefined;

    if (outcome.type === 'serving') {
      this.watcher.keepOnly(read);
      await this.switchTo(next, outcome, edited);
    } else {
      void next.stop();
      if (outcome.missingImport) this.watchFolders(startedAt);
      this.showFailure(outcome.message);
    }
    if (!this.stopping) this.spare ??= this.fork();
  }

  private async switchTo(
    next: ServerProcess,
    { banner, ports }: Outcome & { type: 'serving' },
    edited: string[],
  ): Promise<void> {
    const old = this.serving;
    this.serving = next;
    this.ports = ports;
    this.failure = '';
    void next.ended.then((how) => {
      if (this.serving !== next) return;
      this.serving = undefined;
      this.showFailure(`The server ended (${how}). Its tasks are kept.`);
    });
    await old?.stop();
    const isFirst = this.banner === '';
    // The banner's sample request has a new id each time, which is no reason to print it again.
    const lasting = banner.replace(/"messageId":"[^"]*"/g, '');
    if (lasting !== this.banner) console.log(banner);
    this.banner = lasting;
    const [first, ...others] = edited.map((path) => printable(relative('.', path)));
    const cause =
      first === undefined ? '' : `: ${first}${others.length > 0 ? ` and ${others.length} more` : ''} changed`;
    console.log(isFirst ? 'Watching for changes. Press Ctrl-C to stop.' : `Reloaded${cause}.`);
  }

  private showFailure(message: string): void {
    if (message === this.failure) return;
    this.failure = message;
    const state = this.serving ? 'The last code that loaded is still serving.' : 'Nothing is served.';
    console.error(`error: ${printable(message)}\n${state} Waiting for a change.`);
  }

  private watchFolders(since: number): void {
    this.folders = new Set(foldersUnder([resolve(), ...this.files.map((file) => dirname(resolve(file)))]));
    for (const folder of this.folders) this.watcher.add(folder, since);
  }

  /** Node reads its own variables only as it starts, so a spare that has other ones is of no use. */
  private takeSpare(variables: Record<string, string>): ServerProcess {
    this.nodeVariables = Object.fromEntries(Object.entries(variables).filter(([name]) => name.startsWith('NODE_')));
    const { spare } = this;
    this.spare = undefined;
    if (spare?.alive && isDeepStrictEqual(spare.nodeVariables, this.nodeVariables)) return spare;
    spare?.kill();
    return this.fork();
  }

  private fork(): ServerProcess {
    const forked = new ServerProcess(this.nodeVariables);
    this.processes.add(forked);
    void forked.ended.then(() => this.processes.delete(forked));
    return forked;
  }
}
