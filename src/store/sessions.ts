/** The sessions of people who are signed in to the console. They are in the store so that every node honours them. */
import type { Caller } from './entries.js';

export interface StoredSession {
  /** A digest of the session's cookie, so that reading the store lets nobody in. */
  id: string;
  caller: Caller & { name?: string | undefined };
  /** Ties the session to what it was opened with. `server/admin/sign-in/sessions.ts` says how. */
  binding: string;
  expiresAt: number;
}

export interface SessionStore {
  /** Stores a session, and deletes those that have expired. */
  create(session: StoredSession): Promise<void>;
  /** Resolves to a session unless it has expired or was deleted. */
  get(id: string): Promise<StoredSession | undefined>;
  delete(id: string): Promise<void>;
}

export interface SessionRow {
  id: string;
  caller: string;
  binding: string;
  expires_at: number;
}

export const SESSION_COLUMNS = 'id, caller, binding, expires_at';

export function sessionValues({ id, caller, binding, expiresAt }: StoredSession): (string | number)[] {
  return [id, JSON.stringify(caller), binding, expiresAt];
}

export function toSession({ id, caller, binding, expires_at: expiresAt }: SessionRow): StoredSession {
  return { id, caller: JSON.parse(caller) as Caller, binding, expiresAt };
}
