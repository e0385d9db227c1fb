// Starts both agents, runs the workflow between them, and prints its log and outcome. Exits with 0 if it was approved.
// Usage: node run.js [SCENARIO] [FOLDER]. FOLDER, if given, keeps the stores, task.json and log.jsonl.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const SCENARIOS = {
  approved: {},
  'kill-reviewer': { reviewer: 'failures/stalling-reviewer.ts', interrupt: killReviewer },
  'broken-schema': { builder: 'failures/broken-builder.ts' },
  impossible: { request: 'requests/impossible.json' },
  'kill-orchestrator': { reviewer: 'failures/stalling-reviewer.ts', interrupt: killOrchestrator },
};

const [name = 'approved', kept] = process.argv.slice(2);
if (!Object.hasOwn(SCENARIOS, name)) {
  console.error(`There is no scenario ${JSON.stringify(name)}. Choose from: ${Object.keys(SCENARIOS).join(', ')}.`);
  process.exit(2);
}
const scenario = {
  builder: 'builder.ts',
  reviewer: 'reviewer.ts',
  request: 'requests/signup.json',
  ...SCENARIOS[name],
};
const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const cli = fileURLToPath(new URL('dist/cli/main.js', import.meta.resolve('baton-a2a/package.json')));
const folder = kept ?? mkdtempSync(join(tmpdir(), 'baton-review-loop-'));
mkdirSync(folder, { recursive: true });
// Your own settings, such as BATON_DB, are for your own server.
const env = Object.fromEntries(Object.entries(process.env).filter(([key]) => !key.startsWith('BATON_')));

const children = [];
process.once('exit', () => {
  for (const child of children) child.kill('SIGKILL');
  if (!kept) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.once(signal, () => process.exit(128 + constants.signals[signal]));
}

const [builder, reviewer] = await Promise.all([serve('builder'), serve('reviewer')]);
let orchestrator = runWorkflow('--data', here(scenario.request));
const [id] = await orchestrator.printed('stderr', /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/);
await scenario.interrupt?.();

const task = JSON.parse(await orchestrator.output());
const [timeline, lines] = await Promise.all([log('text'), log('jsonl')]);
writeFileSync(join(folder, 'task.json'), JSON.stringify(task, null, 2));
writeFileSync(join(folder, 'log.jsonl'), lines);

const approved = task.status.state === 'TASK_STATE_COMPLETED';
const { data } = (approved ? task.artifacts[0] : task.status.message).parts.at(-1);
console.log(`\n${timeline}`);
console.log(approved ? `Approved in round ${data.rounds}:\n${data.component.html}` : JSON.stringify(data, null, 2));
process.exit(approved ? 0 : 1);

async function killReviewer() {
  await secondReview();
  await kill('reviewer', reviewer);
  console.log('Waiting for the timeout of review_component.');
}

async function killOrchestrator() {
  await secondReview();
  await kill('orchestrator', orchestrator);
  // Both builds are finished. If either were asked for again, the run would fail.
  await kill('builder', builder);
  reviewer.child.stdin.write('\n');
  console.log(`baton run workflow.yaml --resume ${id}`);
  orchestrator = runWorkflow('--resume', id);
}

/** Waits until the reviewer has stalled, and the orchestrator has logged that it is at work. */
async function secondReview() {
  await reviewer.printed('stdout', /Stalled/);
  for (let reports = 0; reports < 2;) {
    reports = (await log('jsonl')).match(/"note":"Reviewing/g)?.length ?? 0;
    if (orchestrator.child.exitCode !== null) return;
  }
}

async function kill(role, { child, closed }) {
  console.log(`kill -9 ${child.pid} (the ${role})`);
  child.kill('SIGKILL');
  await closed;
}

async function serve(role) {
  const server = baton('serve', here(scenario[role]), '--port', '0', '--db', `${role}.db`);
  const [url] = await server.printed('stdout', /http:\S+(?=\n)/);
  env[`${role.toUpperCase()}_URL`] = url;
  console.log(`The ${role} is process ${server.child.pid}, at ${url}`);
  return server;
}

function runWorkflow(...flags) {
  return baton('run', here('workflow.yaml'), ...flags, '--db', 'orchestrator.db', '-o', 'json');
}

function log(format) {
  return baton('log', id, '--db', 'orchestrator.db', '-o', format).output();
}

function baton(...args) {
  const child = spawn(process.execPath, [cli, ...args], { cwd: folder, env });
  children.push(child);
  const text = { stdout: '', stderr: '' };
  for (const stream of Object.keys(text))
    child[stream].setEncoding('utf8').on('data', (more) => (text[stream] += more));
  const closed = once(child, 'close');
  const failure = () => new Error(`baton ${args[0]} ended too soon. ${text.stderr}`);
  return {
    child,
    closed,
    async output() {
      await closed;
      if (text.stdout === '') throw failure();
      return text.stdout;
    },
    async printed(stream, pattern) {
      while (!pattern.test(text[stream])) {
        await Promise.race([once(child[stream], 'data'), closed.then(() => Promise.reject(failure()))]);
      }
      return pattern.exec(text[stream]);
    },
  };
}
