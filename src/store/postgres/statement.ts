/**
 * Runs one statement under its timeouts. A pooler in transaction mode allows neither startup parameters nor session
 * settings, so each statement is preceded by one that sets the timeouts for the current transaction. Both go in one
 * write, with one Sync message, so they share an implicit transaction and a round trip.
 */
import type { Duplex } from 'node:stream';
import pg from 'pg';
import type { StatementTimeouts } from './timeouts.js';

const SILENCE_CHECK_MS = 250;
const SET_READ_ONLY = "set_config('transaction_read_only', 'on', true) = ''";
/** The planner overrates the cost of a claim, and compiling it would take far longer than running it. */
const SET_NO_JIT = "set_config('jit', 'off', true) = ''";

/** The server has sent nothing for too long. The statement may or may not have been committed. */
export class SilentConnection extends Error {}

export function runStatement<Row>(
  client: pg.Client,
  statement: { text: string; values: unknown[]; name?: string | undefined },
  timeouts: StatementTimeouts,
  readOnly = false,
): Promise<Row[]> {
  return new Promise((resolve, reject) => {
    const watchdog = watchForSilence(client.connection.stream, timeouts, reject);
    const config = { queryMode: 'extended', ...statement };
    const query = new pg.Query(config, (error: Error | null | undefined, results: unknown) => {
      clearInterval(watchdog);
      if (error) reject(error);
      else resolve((results as [pg.QueryResult, { rows: Row[] }])[1].rows);
    });
    const submit = query.submit.bind(query);
    query.submit = (connection) => {
      connection.stream.cork();
      sendSettings(connection, timeouts, readOnly);
      submit(connection);
      connection.stream.uncork();
    };
    client.query(query);
  });
}

function sendSettings(connection: pg.Connection, timeouts: StatementTimeouts, readOnly: boolean): void {
  const { statement, lock, firstByte, silence } = timeouts;
  // This returns no row, because `pg` would take one for a row of the statement that follows.
  const text = `SELECT WHERE set_config('statement_timeout', '${statement}', true) = '' OR set_config('lock_timeout', '${lock}', true) = '' OR ${SET_NO_JIT}`;
  connection.parse({ name: '', text: readOnly ? `${text} OR ${SET_READ_ONLY}` : text, types: [] }, true);
  connection.bind({}, true);
  connection.execute({}, true);
  // A flush makes the server answer before it begins a slow statement, which shows that the connection works.
  if (firstByte < silence) connection.flush();
}

/** Counts checks instead of reading a clock, so that time in which this process was blocked is not taken for silence. */
function watchForSilence(
  socket: Duplex & { bytesRead?: number },
  { firstByte, silence }: StatementTimeouts,
  onSilence: (error: SilentConnection) => void,
): NodeJS.Timeout {
  let [bytesRead, silentMs, limit] = [socket.bytesRead, 0, firstByte];
  const watchdog = setInterval(() => {
    if (socket.bytesRead !== bytesRead) [bytesRead, silentMs, limit] = [socket.bytesRead, 0, silence];
    else if ((silentMs += SILENCE_CHECK_MS) >= limit && limit > 0) {
      clearInterval(watchdog);
      onSilence(new SilentConnection(`PostgreSQL has not answered within the timeout of ${limit} ms.`));
    }
  }, SILENCE_CHECK_MS);
  return watchdog;
}
