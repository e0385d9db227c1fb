import { fileURLToPath } from 'node:url';

/** `name` is a path or a `file://` URL. */
export function localPath(name: string): string {
  return /^file:\/\//i.test(name) ? fileURLToPath(name) : name;
}

/** Undefined, as soon as there is more than `limit` bytes. */
export async function readAtMost(source: AsyncIterable<Buffer>, limit: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of source) {
    size += chunk.length;
    if (size > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Why a file could not be read, to follow its name. */
export function fileProblem(error: unknown): string {
  const { code } = error as NodeJS.ErrnoException;
  if (code === 'ENOENT') return 'does not exist. Check the path.';
  return code === 'EISDIR' ? 'is a folder. Name a file.' : `cannot be read (${String(code)}).`;
}
