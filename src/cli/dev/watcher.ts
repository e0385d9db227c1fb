/**
 * Watches files by polling their paths. That also sees a file that is saved by a rename, one that does not exist yet,
 * and one on a container's mount, all of which the system's notifications can miss.
 */
import { readdirSync, statSync, type Stats } from 'node:fs';
import { join } from 'node:path';

const POLL_MS = 100;
/** A save may be several writes, to several files. Changes are reported once there has been none for this long. */
const SETTLE_MS = 25;
const MAX_FOLDERS = 500;

export class Watcher {
  private readonly stamps = new Map<string, string>();
  private readonly changed = new Set<string>();

  constructor(private readonly onChange: (paths: string[]) => void) {
    this.poll();
  }

  /** `readAfter` is a time before the file was read. A change since then counts, though the watch begins only now. */
  add(path: string, readAfter: number): void {
    if (this.stamps.has(path)) return;
    const stats = statOf(path);
    const isNewer = stats !== undefined && stats.ctimeMs >= readAfter && stats.ctimeMs <= Date.now();
    this.stamps.set(path, isNewer ? 'unknown' : stampOf(stats));
  }

  keepOnly(paths: ReadonlySet<string>): void {
    for (const path of this.stamps.keys()) if (!paths.has(path)) this.stamps.delete(path);
  }

  private poll(): void {
    let settled = true;
    for (const [path, before] of this.stamps) {
      const stamp = stampOf(statOf(path));
      if (stamp === before) continue;
      this.stamps.set(path, stamp);
      this.changed.add(path);
      settled = false;
    }
    if (settled && this.changed.size > 0) {
      this.onChange([...this.changed]);
      this.changed.clear();
    }
    setTimeout(() => this.poll(), settled ? POLL_MS : SETTLE_MS);
  }
}

/** Lists the folders in which a missing module might appear, nearest first. */
export function foldersUnder(roots: string[]): string[] {
  const folders = new Set(roots);
  for (const folder of folders) {
    try {
      for (const entry of readdirSync(folder, { withFileTypes: true })) {
        if (folders.size < MAX_FOLDERS && entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name))
          folders.add(join(folder, entry.name));
      }
    } catch {
      // No module can be imported from a folder that cannot be read.
    }
  }
  return [...folders];
}

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

function stampOf(stats: Stats | undefined): string {
  return stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : 'missing';
}
