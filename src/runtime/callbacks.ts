/**
 * A callback's token is a task's id and a signal's name, encrypted with the store's secret. So it needs no row, is valid
 * before the task has logged it, and does not reveal the id, which is all that protects an anonymous caller's task.
 */
import { createCipheriv, createDecipheriv } from 'node:crypto';
import type { Store } from '../store/contract.js';

export const CALLBACKS_PATH = '/callbacks';

/** AES key wrap (RFC 5649) is authenticated, and always gives the same output for the same input. */
const CIPHER = 'id-aes256-wrap-pad';
const INTEGRITY_VALUE = Buffer.from('a65959a6', 'hex');

/** Every token begins with this, so that one can be found in any text, even in a URL that is encoded or cut short. */
const TOKEN_PREFIX = 'baton_cb_';
const TOKENS = new RegExp(`${TOKEN_PREFIX}[\\w-]+`, 'g');

export function holdsCallbackToken(text: string | Buffer): boolean {
  return text.includes(TOKEN_PREFIX);
}

export function redactCallbackTokens(text: string): string {
  return text.replace(TOKENS, `${TOKEN_PREFIX}[redacted]`);
}

export class Callbacks {
  private constructor(
    private readonly key: Buffer,
    private readonly serverUrl: string,
  ) {}

  static async open({ dialect }: Store, serverUrl: string): Promise<Callbacks> {
    const [secret] = await dialect.rows<{ value: string }>(
      `SELECT value FROM ${dialect.table('secrets')} WHERE name = 'callbacks'`,
    );
    return new Callbacks(Buffer.from(secret?.value ?? '', 'hex'), serverUrl.replace(/\/$/, ''));
  }

  url(taskId: string, name: string): string {
    const cipher = createCipheriv(CIPHER, this.key, INTEGRITY_VALUE);
    const wrapped = Buffer.concat([cipher.update(JSON.stringify([taskId, name])), cipher.final()]);
    return `${this.serverUrl}${CALLBACKS_PATH}/${tokenOf(wrapped)}`;
  }

  /** Returns undefined for a token that this store's secret did not make. */
  read(token: string): { taskId: string; name: string } | undefined {
    const wrapped = Buffer.from(token.slice(TOKEN_PREFIX.length), 'base64url');
    // Node's decoder skips the characters that it does not know.
    if (tokenOf(wrapped) !== token) return undefined;
    try {
      const decipher = createDecipheriv(CIPHER, this.key, INTEGRITY_VALUE);
      const text = Buffer.concat([decipher.update(wrapped), decipher.final()]).toString();
      const [taskId, name] = JSON.parse(text) as [string, string];
      return { taskId, name };
    } catch {
      return undefined;
    }
  }
}

function tokenOf(wrapped: Buffer): string {
  return TOKEN_PREFIX + wrapped.toString('base64url');
}
