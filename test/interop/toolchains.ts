/** Installs and builds each SDK's programs under .cache/interop/, where later runs find them. */
import { execFile, spawnSync } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from '../support/process.js';
import type { Command } from './peers.js';

const run = promisify(execFile);
const here = (path: string) => join(import.meta.dirname, path);
const cached = (path: string) => join(ROOT, '.cache/interop', path);
const succeeds = (program: string, ...args: string[]) => spawnSync(program, args).status === 0;

type Programs = Record<'client' | 'server', Command>;

export const python = {
  name: 'Python 3.11 or later, with venv,',
  howToGet: 'run "apt-get install python3-venv"',
  found: succeeds('python3', '-c', 'import ensurepip, sys; assert sys.version_info >= (3, 11)'),

  async prepare(): Promise<Programs> {
    const interpreter = cached('venv/bin/python');
    const wanted = here('python/requirements.txt');
    const installed = cached('venv/requirements.txt');
    if (![interpreter, installed].every(existsSync) || !readFileSync(installed).equals(readFileSync(wanted))) {
      await run('python3', ['-m', 'venv', '--clear', cached('venv')]);
      await run(interpreter, ['-m', 'pip', 'install', '--no-compile', '--requirement', wanted]);
      copyFileSync(wanted, installed);
    }
    return { client: [interpreter, here('python/client.py')], server: [interpreter, here('python/server.py')] };
  },
};

export const go = {
  name: 'Go 1.26 or later',
  howToGet: 'follow https://go.dev/doc/install',
  // Fails on a Go older than go.mod asks for.
  found: succeeds('go', '-C', here('go'), 'list', '-m'),

  async prepare(): Promise<Programs> {
    const peer = cached('go-peer');
    await run('go', ['-C', here('go'), 'build', '-buildvcs=false', '-o', peer], {
      env: { ...process.env, CGO_ENABLED: '0' },
    });
    return { client: [peer, 'client'], server: [peer, 'server'] };
  },
};
