import { existsSync, mkdirSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite, { type Database } from 'better-sqlite3';

/**
 * Each node locks a file of its own. The operating system releases the lock when the process dies, so other nodes can
 * expire its lease at once. Node.js has no file locks, so each file is an empty SQLite database.
 */
export class ProcessLocks {
  private readonly held = new Map<string, Database>();
  private readonly folder: string;

  constructor(storePath: string) {
    this.folder = `${realpathSync(storePath)}-nodes`;
  }

  hold(node: string): void {
    if (this.held.has(node)) return;
    mkdirSync(this.folder, { recursive: true });
    this.held.set(node, this.lock(node, false));
  }

  /** Whether the node's lock is free, which proves that it has died. A missing or unreadable file proves nothing. */
  provesDead(node: string): boolean {
    if (this.held.has(node)) return false;
    try {
      this.lock(node, true).close();
      return true;
    } catch {
      return false;
    }
  }

  /** Whether the node has a lock's file. It has none if the store was copied without that folder. */
  has(node: string): boolean {
    return existsSync(join(this.folder, node));
  }

  remove(node: string): void {
    this.held.get(node)?.close();
    this.held.delete(node);
    try {
      rmSync(join(this.folder, node));
    } catch {
      // Another node has removed it, or a frozen one has it open on Windows.
    }
  }

  /** Releases the locks and leaves their files, as the death of the process would. */
  releaseAll(): void {
    for (const lock of this.held.values()) lock.close();
    this.held.clear();
  }

  private lock(node: string, fileMustExist: boolean): Database {
    const file = new Sqlite(join(this.folder, node), { timeout: 0, fileMustExist });
    try {
      return file.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    } catch (error) {
      file.close();
      throw error;
    }
  }
}
