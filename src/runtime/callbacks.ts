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
    const token = Buffer.concat([cipher.update(JSON.stringify([taskId, name])), cipher.final()]);
    return `${this.serverUrl}${CALLBACKS_PATH}/${token.toString('base64url')}`;
  }

  /** Returns undefined for a token that this store's secret did not make. */
  read(token: string): { taskId: string; name: string } | undefined {
    try {
      const decipher = createDecipheriv(CIPHER, this.key, INTEGRITY_VALUE);
      const text = Buffer.concat([decipher.update(token, 'base64url'), decipher.final()]).toString();
      const [taskId, name] = JSON.parse(text) as [string, string];
      return { taskId, name };
    } catch {
      return undefined;
    }
  }
}
