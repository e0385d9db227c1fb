/** A file's URL holds a random token. The store and the bucket know only its digest, which is the file's id. */
import { randomBytes } from 'node:crypto';
import { digest } from '../../util/ids.js';

export const FILES_PATH = '/files';

/** Every token begins with this, so that one can be found in any text. */
const TOKEN_PREFIX = 'baton_file_';
const TOKEN_IN_URL = new RegExp(`^https?://[^?#]*${FILES_PATH}/(${TOKEN_PREFIX}[\\w-]{32})(?:[?#]|$)`);
const TOKENS = new RegExp(`${TOKEN_PREFIX}[\\w-]+`, 'g');

export function redactFileTokens(text: string): string {
  return text.replace(TOKENS, `${TOKEN_PREFIX}[redacted]`);
}

export function newFileUrl(serverUrl: string): { id: string; url: string } {
  const token = TOKEN_PREFIX + randomBytes(24).toString('base64url');
  return { id: fileIdOf(token), url: `${serverUrl.replace(/\/$/, '')}${FILES_PATH}/${token}` };
}

export function fileIdOf(token: string): string {
  return digest(token);
}

/** The id of the file that a URL names, whichever node's address it has. It may be another store's file. */
export function fileIdIn(url: string): string | undefined {
  const token = TOKEN_IN_URL.exec(url)?.[1];
  return token && fileIdOf(token);
}
