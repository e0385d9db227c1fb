/**
 * Records the fixtures in this folder: `node test/store/format-1/record.js CHECKOUT`, where CHECKOUT is a built checkout of
 * the commit 789fbdd. It serves `subject.ts` on each database, kills the server with tasks under way, and dumps the store.
 */
import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import { freePort } from '../../../scripts/servers/ports.js';
import { findPostgres, startPostgres } from '../../../scripts/servers/postgres.js';

const NAMES = ['completed', 'failed', 'rejected', 'threw', 'asking', 'sleeping', 'hibernating', 'calling', 'midStep'];
/** This is long enough for the waiting tasks to be parked. */
const SETTLE_MS = 7000;
const here = (name) => join(import.meta.dirname, name);

async function record(name, db, dump) {
  const folder = mkdtempSync(join(tmpdir(), 'baton-record-'));
  copyFileSync(here('subject.ts'), join(folder, 'subject.ts'));
  // One webhook is refused, and the other is still being delivered at the kill.
  const hook = createServer(({ url }, response) => url === '/completed' && response.writeHead(503).end());
  await once(hook.listen(0, '127.0.0.1'), 'listening');
  const hosts = { server: `127.0.0.1:${await freePort()}`, hook: `127.0.0.1:${hook.address().port}` };
  const command = [resolve(process.argv[2], 'dist/cli/main.js'), 'serve', 'subject.ts', '--db', db];
  const env = { ...process.env, BATON_PORT: hosts.server.split(':')[1] };
  const server = spawn(process.execPath, command, { cwd: folder, env, stdio: ['ignore', 'pipe', 'inherit'] });
  await once(server.stdout, 'data');

  async function call(method, params) {
    const headers = { 'content-type': 'application/json', 'a2a-version': '1.0' };
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
    return (await (await fetch(`http://${hosts.server}`, { method: 'POST', headers, body })).json()).result;
  }
  const tasks = {};
  for (const task of NAMES) {
    const text = task === 'calling' ? `calling http://${hosts.server}` : task;
    const message = { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ text }] };
    const webhook = ['completed', 'midStep'].includes(task) ? { url: `http://${hosts.hook}/${task}` } : undefined;
    const configuration = { returnImmediately: true, taskPushNotificationConfig: webhook };
    tasks[task] = (await call('SendMessage', { message, configuration })).task;
  }
  await delay(SETTLE_MS);
  for (const task of NAMES) tasks[task] = await call('GetTask', { id: tasks[task].id });
  server.kill('SIGKILL');
  await once(server, 'exit');
  hook.close().closeAllConnections();

  writeFileSync(here(`${name}.sql`), dump(folder));
  writeFileSync(here(`${name}.json`), JSON.stringify({ killedAt: Date.now(), hosts, tasks }, null, 2));
  rmSync(folder, { recursive: true });
}

function dumpSqlite(folder) {
  const db = new Sqlite(join(folder, 'baton.db'));
  const all = (query) => db.prepare(query).pluck().all();
  const pragmas = ['journal_mode', 'application_id', 'user_version'];
  const statements = [
    ...pragmas.map((name) => `PRAGMA ${name} = ${db.pragma(name, { simple: true })}`),
    ...all('SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL'),
    ...all("SELECT name FROM sqlite_schema WHERE type = 'table'").flatMap((table) => {
      const values = all(`SELECT 'quote(' || name || ')' FROM pragma_table_info('${table}')`);
      return all(`SELECT 'INSERT INTO ${table} VALUES (' || concat_ws(', ', ${values.join()}) || ')' FROM ${table}`);
    }),
  ];
  db.close();
  return statements.map((statement) => `${statement};\n`).join('');
}

function dumpPostgres(url) {
  const dump = execFileSync(join(findPostgres(), 'pg_dump'), ['--inserts', '--no-owner', url], { encoding: 'utf8' });
  // Comments, blank lines and psql's own commands are left out.
  return dump.replace(/^(--.*|\\.*|)\n/gm, '');
}

await record('sqlite', 'baton.db', dumpSqlite);
const postgres = await startPostgres();
const url = await postgres.createDatabase();
await record('postgres', url, () => dumpPostgres(url)).finally(() => postgres.close());
