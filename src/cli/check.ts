import type { FileResult } from './load-files.js';
import { exit, note, oneLine, print } from './terminal/screen.js';

export interface CheckFlags {
  replay?: true;
  db?: string;
}

/** `baton check` */
export async function check(files: string[], { replay, db }: CheckFlags): Promise<never> {
  const passed = replay
    ? await (await import('./check-replay/index.js')).checkStoredTasks(files, db, printFiles)
    : printFiles((await (await import('./load-files.js')).loadFiles(files)).files);
  return exit(passed ? 0 : 1);
}

/** Returns whether every file is free of mistakes. */
function printFiles(files: FileResult[]): boolean {
  for (const { file, mistakes } of files) {
    if (mistakes.length === 0) print(`${oneLine(file)}: ok\n`);
    for (const mistake of mistakes) note(mistake);
  }
  return files.every(({ mistakes }) => mistakes.length === 0);
}
