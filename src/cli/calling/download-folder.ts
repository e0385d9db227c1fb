import { randomUUID } from 'node:crypto';
import { link, mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { join, parse } from 'node:path';
import filenamify from 'filenamify';
import { digest } from '../../util/ids.js';
import { CliError } from './cli-error.js';
import { PartialFile } from './partial-file.js';

/** A file system allows names of 255 bytes, and a character takes up to four. */
const MAX_NAME_LENGTH = 58;
const NO_HARD_LINKS = ['EPERM', 'ENOTSUP', 'ENOSYS'];

/**
 * Saves files under names that an agent chose. It creates only new, visible files, and only directly in the folder.
 * A file gets its name when it is whole.
 */
export class DownloadFolder {
  private readonly copies = new Map<string, number>();

  constructor(private readonly path: string) {}

  save(wanted: string, content: string | Buffer): Promise<string> {
    return this.writing(async () => {
      const partial = this.partialPath(wanted, randomUUID());
      try {
        await writeFile(`${partial}.part`, content, { flag: 'wx' });
        return await this.publish(`${partial}.part`, wanted);
      } finally {
        await rm(`${partial}.part`, { force: true });
      }
    });
  }

  /** Saves what `fill` writes. If that fails, the next run with the same `key` finds what was written. */
  saveResumable(wanted: string, key: string, fill: (file: PartialFile) => Promise<void>): Promise<string> {
    return this.writing(async () => {
      const file = await PartialFile.open(this.partialPath(wanted, key));
      try {
        await fill(file);
      } catch (error) {
        await file.close();
        if (file.size === 0) await file.remove();
        throw error;
      }
      await file.close();
      const path = await this.publish(file.path, wanted);
      await file.remove();
      return path;
    });
  }

  private partialPath(wanted: string, key: string): string {
    return join(this.path, `${safeName(wanted)}.${digest(key).slice(0, 12)}`);
  }

  private async publish(partial: string, wanted: string): Promise<string> {
    const { name, ext } = parse(safeName(wanted));
    for (;;) {
      const copy = (this.copies.get(name + ext) ?? 0) + 1;
      this.copies.set(name + ext, copy);
      const path = join(this.path, copy === 1 ? name + ext : `${name}-${copy}${ext}`);
      try {
        await linkNew(partial, path);
        return path;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
      }
    }
  }

  private async writing(action: () => Promise<string>): Promise<string> {
    try {
      await mkdir(this.path, { recursive: true });
      return await action();
    } catch (error) {
      const { code, syscall } = error as NodeJS.ErrnoException;
      if (syscall === undefined) throw error;
      throw new CliError('INTERNAL', `Cannot write to ${this.path} (${String(code)}).`, 'Choose another --dir.');
    }
  }
}

function safeName(wanted: string): string {
  const last = wanted.split(/[/\\]/).at(-1) ?? '';
  // A leading dot would hide the file, or make it a `.env`, and a dash would make it a flag.
  const visible = filenamify(last, { replacement: '_', maxLength: 1000 }).replace(/^[\s.-]+/, '');
  const { name, ext } = parse(visible);
  const truncate = (text: string, length: number): string => Array.from(text).slice(0, length).join('');
  return (truncate(name, MAX_NAME_LENGTH - 10) || 'artifact') + truncate(ext, 10);
}

/** Gives a file another name. Unlike `rename`, it fails with `EEXIST` if the name is taken, even by a symbolic link. */
async function linkNew(from: string, to: string): Promise<void> {
  try {
    await link(from, to);
  } catch (error) {
    if (!NO_HARD_LINKS.includes(String((error as NodeJS.ErrnoException).code))) throw error;
    // FAT and some network drives have no hard links, so there an empty file reserves the name.
    await writeFile(to, '', { flag: 'wx' });
    await rename(from, to);
  }
}
