import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { SetupError } from './setup-error.js';

export type PemKind = 'certificate' | 'private key';

/** Reads a PEM file and checks it, so that a bad one fails at startup and not at the first connection. */
export function readPemFile(file: string, kind: PemKind): string {
  // This check comes first, because the other errors quote the file's name and so would print the key.
  if (file.includes('-----BEGIN')) throw new SetupError(`Give the path of the ${kind}'s file, not its text.`);
  let pem: string;
  try {
    pem = readFileSync(file, 'utf8');
  } catch (error) {
    throw new SetupError(`The ${kind} ${file} cannot be read (${String((error as NodeJS.ErrnoException).code)}).`);
  }
  try {
    if (kind === 'certificate') new X509Certificate(pem);
    else createPrivateKey(pem);
  } catch {
    throw new SetupError(`${file} is not a ${kind} in PEM form${kind === 'certificate' ? '' : ' with no passphrase'}.`);
  }
  return pem;
}

export function isKeyOf(certificate: string, key: string): boolean {
  return new X509Certificate(certificate).checkPrivateKey(createPrivateKey(key));
}
