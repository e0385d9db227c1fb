import { readPemFile, type PemKind } from '../../util/pem.js';
import { SettingError } from './setting-error.js';

/** Reads and checks a PEM file. `path` is the setting that named it. */
export function readPem(file: string, kind: PemKind, path: string[]): string {
  try {
    return readPemFile(file, kind);
  } catch (error) {
    throw new SettingError(path, (error as Error).message);
  }
}
