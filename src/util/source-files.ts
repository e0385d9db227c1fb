import { channel } from 'node:diagnostics_channel';
import { resolve } from 'node:path';

/** Carries the path of each file from which an agent or a server's settings are made. `baton dev` watches them. */
export const sourceFiles = channel('baton-a2a:source-file');

/** Call this before the file is read, since one that is missing or broken must be watched too. */
export function reportSourceFile(file: string): void {
  sourceFiles.publish(resolve(file));
}
