import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { DEFAULT_FILES, readConfig } from '../server/config/file.js';
import { SetupError } from '../util/setup-error.js';
import type { FileResult } from './load-files.js';
import { packageExports } from './package-exports.js';
import { exit, note, oneLine, print } from './terminal/screen.js';
import { UsageError } from './usage-error.js';

export interface CheckFlags {
  replay?: true;
  db?: string;
  config?: string;
}

/** `baton check` */
export async function check(named: string[], { replay, db, config }: CheckFlags): Promise<never> {
  const isConfig = (file: string): boolean => DEFAULT_FILES.includes(basename(file));
  const files = named.filter((file) => !isConfig(file));
  if (replay && files.length === 0) throw new UsageError('Name the files of the agents whose tasks are replayed.');
  const configs = [...named.filter(isConfig), ...(config === undefined ? [] : [config])];
  if (files.length + configs.length === 0) configs.push(defaultConfig());

  const configsPassed = printFiles(await Promise.all(configs.map(checkConfig)));
  const passed = replay
    ? await (await import('./check-replay/index.js')).checkStoredTasks(files, db, printFiles)
    : printFiles((await (await import('./load-files.js')).loadFiles(files)).files);
  return exit(configsPassed && passed ? 0 : 1);
}

function defaultConfig(): string {
  const file = process.env.BATON_CONFIG?.trim() || DEFAULT_FILES.find((each) => existsSync(each));
  if (file === undefined) throw new UsageError('There is no baton.yaml here. Name the files to check.');
  return file;
}

async function checkConfig(file: string): Promise<FileResult> {
  try {
    await (await readConfig(packageExports, file)).proxies();
    return { file, mistakes: [] };
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    return { file, mistakes: error.message.split('\n') };
  }
}

/** Returns whether every file is free of mistakes. */
function printFiles(files: FileResult[]): boolean {
  for (const { file, mistakes } of files) {
    if (mistakes.length === 0) print(`${oneLine(file)}: ok\n`);
    for (const mistake of mistakes) note(mistake);
  }
  return files.every(({ mistakes }) => mistakes.length === 0);
}
