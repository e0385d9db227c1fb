/** The benchmark's output: Markdown that reads well in a terminal, and goes into docs/performance.md as it is. */
import { appendFileSync, closeSync, fsyncSync, openSync, readFileSync, rmSync } from 'node:fs';
import { arch, availableParallelism, cpus, totalmem, type } from 'node:os';
import { join } from 'node:path';
import SQLite from 'better-sqlite3';
import { format } from 'prettier';
import { scratchFolder } from './contenders.js';
import { CONNECTIONS, figure, median, type Effort, type Row } from './scenario.js';
import { wrkVersion } from './wrk.js';

export function report(rows: Row[], { rounds, seconds }: Effort): Promise<string> {
  const table = [['Measure', 'Result', 'Target', 'Verdict'], ['-', '-', '-', '-'], ...rows.map(cells)];
  const lines = [
    ...table.map((row) => `| ${row.join(' | ')} |`),
    '',
    `- Rounds: ${rounds}, with ${seconds} s of load on ${CONNECTIONS} connections`,
    `- Hardware: ${hardware()}`,
    `- Versions: ${versions()}`,
  ];
  return format(lines.join('\n'), { parser: 'markdown' });
}

function cells({ measure, result, target }: Row): string[] {
  return target ? [measure, result, target.text, target.met ? 'met' : 'MISSED'] : [measure, result, '', ''];
}

function hardware(): string {
  return [
    `${availableParallelism()} cores of ${cpus()[0]?.model}`,
    `${figure(totalmem() / 2 ** 30)} GiB`,
    `${type()} ${arch()}`,
    `${figure(syncMilliseconds(), 2)} ms to append and sync 4 KiB`,
  ].join(', ');
}

/** Both SQLite figures depend on this more than on anything else about the disk. */
function syncMilliseconds(): number {
  const folder = scratchFolder();
  const file = openSync(join(folder, 'sync'), 'a');
  const samples = Array.from({ length: 101 }, () => {
    const start = performance.now();
    appendFileSync(file, Buffer.alloc(4096));
    fsyncSync(file);
    return performance.now() - start;
  });
  closeSync(file);
  rmSync(folder, { recursive: true });
  return median(samples);
}

function versions(): string {
  return [
    `Baton ${packageVersion('.')}`,
    `@a2a-js/sdk ${packageVersion('node_modules/@a2a-js/sdk')}`,
    `Express ${packageVersion('node_modules/express')}`,
    `Node ${process.versions.node}`,
    `SQLite ${new SQLite(':memory:').prepare('SELECT sqlite_version()').pluck().get() as string}`,
    `wrk ${wrkVersion() ?? 'not installed'}`,
  ].join(', ');
}

function packageVersion(folder: string): string {
  const manifest = readFileSync(join(import.meta.dirname, '..', folder, 'package.json'), 'utf8');
  return (JSON.parse(manifest) as { version: string }).version;
}
