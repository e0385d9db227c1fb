// Run with: node --test
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { connect, proxyAgent, serve } from 'baton-a2a';

async function startStandIn(t, port) {
  const child = spawn(process.execPath, [`${import.meta.dirname}/stand-in.mjs`, port]);
  t.after(() => child.kill());
  const [line] = await once(createInterface(child.stdout), 'line');
  return { child, url: new URL(line.split(' ').at(-1)) };
}

test('a task finishes though the agent is killed as it works', { timeout: 60_000 }, async (t) => {
  const { child, url } = await startStandIn(t, '0');
  const proxy = await proxyAgent({ name: 'my-agent', replicas: [url.href], onLost: 'resend' });
  const server = await serve({ agents: [proxy], port: 0, db: ':memory:' });
  t.after(() => server.close());
  const client = await connect(server.url);

  let id;
  for await (const event of client.stream('hello')) {
    id ??= event.task?.id;
    if (!child.killed && JSON.stringify(event).includes('Taking a breath')) {
      child.kill('SIGKILL');
      await once(child, 'exit');
      await startStandIn(t, url.port);
    }
  }

  const task = await client.get(id);
  assert.ok(child.killed);
  assert.equal(task.status.state, 'TASK_STATE_COMPLETED');
  assert.equal(task.artifacts[0].parts[0].text, 'HELLO');
});
