import { subscribe } from 'node:diagnostics_channel';
import { createRequire, register } from 'node:module';
import { fileURLToPath } from 'node:url';
import { MessageChannel, receiveMessageOnPort } from 'node:worker_threads';
import { sourceFiles } from '../../util/source-files.js';
import { isUsersFile } from '../../workflow/load-error.js';

const FLUSH_MS = 250;

/**
 * Reports each of the user's files that this process loads from now on: through Baton, `import` or `require`. The
 * function that it returns reports those that are still due.
 */
export function trackFiles(report: (paths: string[], readAfter: number) => void): () => void {
  const seen = new Set<string>();
  let flushedAt = Date.now();
  function note(paths: string[]): void {
    const unseen = paths.filter((path) => !seen.has(path));
    for (const path of unseen) seen.add(path);
    const own = unseen.filter(isUsersFile);
    if (own.length > 0) report(own, flushedAt);
  }
  subscribe(sourceFiles.name, (path) => note([path as string]));

  const { port1: imports, port2 } = new MessageChannel();
  register('./import-hooks.js', import.meta.url, { data: port2, transferList: [port2] });
  const { cache } = createRequire(import.meta.url);
  function flush(): void {
    const now = Date.now();
    note(Object.keys(cache));
    for (let next; (next = receiveMessageOnPort(imports));) note([fileURLToPath(next.message as string)]);
    flushedAt = now;
  }
  setInterval(flush, FLUSH_MS);
  return flush;
}
