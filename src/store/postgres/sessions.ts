import { SESSION_COLUMNS, sessionValues, toSession, type SessionRow, type SessionStore } from '../sessions.js';
import type { Sql } from './sql.js';

const CREATE = `
  WITH expired AS (
    DELETE FROM baton.sessions WHERE id IN (SELECT id FROM baton.sessions WHERE expires_at <= $5 FOR UPDATE SKIP LOCKED)
  )
  INSERT INTO baton.sessions (${SESSION_COLUMNS}) VALUES ($1, $2, $3, $4)`;
const GET = `SELECT ${SESSION_COLUMNS} FROM baton.sessions WHERE id = $1 AND expires_at > $2`;

export function postgresSessions(sql: Sql, now: () => number): SessionStore {
  return {
    async create(session) {
      await sql(CREATE, [...sessionValues(session), now()]);
    },
    async get(id) {
      const [row] = await sql<SessionRow>(GET, [id, now()]);
      return row && toSession(row);
    },
    async delete(id) {
      await sql('DELETE FROM baton.sessions WHERE id = $1', [id]);
    },
  };
}
