import { SESSION_COLUMNS, sessionValues, toSession, type SessionRow, type SessionStore } from '../sessions.js';
import type { GroupCommit } from './group-commit.js';
import { query, type Sql } from './statements.js';

export function sqliteSessions(sql: Sql, groupCommit: GroupCommit, now: () => number): SessionStore {
  return {
    create: (session) =>
      groupCommit.commit(() => {
        sql('DELETE FROM sessions WHERE expires_at <= ?').run(now());
        sql(`INSERT INTO sessions (${SESSION_COLUMNS}) VALUES (?, ?, ?, ?)`).run(...sessionValues(session));
      }),
    get: (id) =>
      query(() => {
        const select = `SELECT ${SESSION_COLUMNS} FROM sessions WHERE id = ? AND expires_at > ?`;
        const row = sql<SessionRow>(select).get(id, now());
        return row && toSession(row);
      }),
    delete: (id) => groupCommit.commit(() => void sql('DELETE FROM sessions WHERE id = ?').run(id)),
  };
}
