/** The agent on the official Python and Go SDKs, at the versions that test/interop/ pins. */
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { createJiti } from 'jiti';
import type { Contender } from './contenders.js';

interface Toolchain {
  name: string;
  howToGet: string;
  found: boolean;
  prepare(): Promise<{ server: [string, ...string[]] }>;
}

const ROOT = join(import.meta.dirname, '..');

/** Those whose toolchain is installed. */
export async function otherSdks(): Promise<Record<string, Contender>> {
  // The module that gives the tests their root loads only under Vitest.
  const jiti = createJiti(import.meta.url, { virtualModules: { '../support/process.js': { ROOT } } });
  const { python, go } = await jiti.import<Record<'python' | 'go', Toolchain>>('../test/interop/toolchains.ts');
  const contenders: Record<string, Contender> = {};
  if (isInstalled(go)) {
    const built = join(ROOT, '.cache/bench/go-sdk');
    const source = join(import.meta.dirname, 'servers/sdk.go');
    await promisify(execFile)('go', ['-C', join(ROOT, 'test/interop/go'), 'build', '-o', built, source], {
      env: { ...process.env, CGO_ENABLED: '0' },
    });
    contenders.go = { name: 'Go SDK in memory', program: [built], db: '' };
  }
  if (isInstalled(python)) {
    const [interpreter] = (await python.prepare()).server;
    const source = join(import.meta.dirname, 'servers/sdk.py');
    contenders.python = { name: 'Python SDK in memory', program: [interpreter, source], db: '' };
  }
  return contenders;
}

function isInstalled({ name, howToGet, found }: Toolchain): boolean {
  if (!found) console.error(`Skipping an SDK: ${name} is missing. To get it, ${howToGet}.`);
  return found;
}
