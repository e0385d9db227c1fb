// `npm run conformance -- KIT [--proxy] [-- PYTEST_ARGS…]`: runs a checkout of the official conformance kit against
// agent.js, or with --proxy against `baton proxy` in front of it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve, sep } from 'node:path';
import { createInterface } from 'node:readline';
import { Command } from 'commander';

const BATON = join(import.meta.dirname, '../../dist/cli/main.js');
const AGENT = join(import.meta.dirname, 'agent.js');

const command = new Command('npm run conformance --')
  .argument('<kit>', 'a checkout of a2a-tck')
  .argument('[pytest...]', 'arguments for pytest, after --')
  .option('--proxy', 'test `baton proxy` in front of the agent')
  .option('--python <path>', "an interpreter that has the kit's dependencies", 'python3')
  .parse();
const [checkout, pytestArguments] = command.processedArgs;
const { proxy, python } = command.opts();

// pytest runs in the copy, so a relative path would point nowhere.
const interpreter = python.includes(sep) ? resolve(python) : python;

const scratch = mkdtempSync(join(tmpdir(), 'baton-conformance-'));
const kit = join(scratch, 'kit');
const stops = [() => rmSync(scratch, { recursive: true, force: true })];

function edit(path, from, to) {
  const text = readFileSync(join(kit, path), 'utf8');
  if (!text.includes(from)) throw new Error(`${path} has no ${from}. Is the kit at the commit that the docs name?`);
  writeFileSync(join(kit, path), text.replace(from, to));
}

/** docs/reference/protocol.md gives the reason for each change. None touches an assertion. */
function copyKit(webhookUrl) {
  cpSync(checkout, kit, { recursive: true, filter: (path) => !/[/\\]\.(git|venv)$/.test(path) });
  edit('tck/webhook/server.py', '"0.0.0.0"', '"127.0.0.1"');
  edit('tck/requirements/base.py', 'f"tck-{name}-{_SESSION}"', 'f"tck-{name}-{uuid.uuid4().hex[:8]}"');
  edit(
    'tck/transport/_helpers.py',
    '    return {k: v for',
    `    if message := kwargs.get("message"):
        metadata = {**message.get("metadata", {}), "tckMessageId": message.get("messageId", "")}
        kwargs["message"] = {**message, "metadata": metadata}
    return {k: v for`,
  );
  for (const name of readdirSync(kit, { recursive: true }).filter((name) => name.endsWith('.py'))) {
    const text = readFileSync(join(kit, name), 'utf8');
    writeFileSync(join(kit, name), text.replaceAll('"url": "https://example.com', `"url": "${webhookUrl}`));
  }
}

async function startWebhookReceiver() {
  const server = createServer((request, response) => request.resume().on('end', () => response.end()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  stops.unshift(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

async function startBaton(verb, target) {
  const flags = ['--port', '0', '--grpc-port', '0', '--db', join(scratch, `${verb}.db`)];
  const child = spawn(process.execPath, [BATON, verb, target, ...flags], {
    cwd: scratch,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  stops.unshift(() => (child.kill(), exited));
  for await (const line of createInterface(child.stdout)) {
    const url = /^Baton is serving at (\S+)/.exec(line)?.[1];
    if (url) return url;
  }
  throw new Error(`baton ${verb} did not start. Its own error is above.`);
}

try {
  copyKit(await startWebhookReceiver());
  const agent = await startBaton('serve', AGENT);
  const url = proxy ? await startBaton('proxy', agent) : agent;
  const flags = [`--sut-host=${url}`, '--webhook-host=127.0.0.1', '-q', '--tb=no', ...pytestArguments];
  const pytest = spawn(interpreter, ['-m', 'pytest', 'tests/compatibility', ...flags], { cwd: kit, stdio: 'inherit' });
  [process.exitCode] = await once(pytest, 'exit');
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  for (const stop of stops) await stop();
}
