/** An agent that saves files, and a server that has run it. */
import { parts } from 'baton-a2a';
import { serving } from '../../support/agents.js';

/** Returns an agent's `run`, which saves each `[source, options]` and completes with the files. */
export function saver(...files) {
  return (task) =>
    task.step('save', async ({ save }) => parts(...(await Promise.all(files.map((each) => save(...each))))));
}

export async function withFiles(files, options?) {
  const server = await serving(saver(...files), options);
  const { task } = await server.send('Go');
  return { server, task, urls: task.artifacts[0].parts.map(({ url }) => url) };
}

export async function get(url, headers = {}, method = 'GET') {
  const response = await fetch(url, { method, headers });
  const bytes = Buffer.from(await response.arrayBuffer());
  return { status: response.status, headers: Object.fromEntries(response.headers), bytes };
}
