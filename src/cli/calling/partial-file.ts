import { constants } from 'node:fs';
import { open, readFile, rm, writeFile, type FileHandle } from 'node:fs/promises';

const FLAGS = constants.O_RDWR | constants.O_CREAT | constants.O_NOFOLLOW;

/** A download that is not whole yet: `STEM.part` has its bytes, and `STEM.etag` names the version that they are of. */
export class PartialFile {
  private constructor(
    readonly path: string,
    private readonly etagPath: string,
    private readonly handle: FileHandle,
    public size: number,
    /** This is empty if the download cannot be resumed. */
    public etag: string,
  ) {}

  static async open(stem: string): Promise<PartialFile> {
    const etag = await readFile(`${stem}.etag`, { encoding: 'utf8', flag: FLAGS });
    const handle = await open(`${stem}.part`, FLAGS);
    return new PartialFile(`${stem}.part`, `${stem}.etag`, handle, (await handle.stat()).size, strong(etag));
  }

  /** Drops the bytes first, so that a crash cannot leave them under the new ETag. */
  async restart(etag = ''): Promise<void> {
    await this.handle.truncate(0);
    this.size = 0;
    this.etag = strong(etag);
    await writeFile(this.etagPath, this.etag, { flag: FLAGS | constants.O_TRUNC });
  }

  /** Writes at a position, so that two runs at once write the same bytes to the same place. */
  async append(chunk: Buffer): Promise<void> {
    for (let offset = 0; offset < chunk.length;) {
      const { bytesWritten } = await this.handle.write(chunk, offset, chunk.length - offset, this.size);
      offset += bytesWritten;
      this.size += bytesWritten;
    }
  }

  async close(): Promise<void> {
    await this.handle.sync().finally(() => this.handle.close());
  }

  async remove(): Promise<void> {
    await rm(this.path, { force: true });
    await rm(this.etagPath, { force: true });
  }
}

/** `If-Range` takes only a strong ETag. */
function strong(etag: string): string {
  return /^"[!#-~]*"$/.test(etag) ? etag : '';
}
