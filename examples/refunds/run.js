// Serves the agent beside the bank, and plays the customer and the manager.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { connect, loadAgent, serve } from 'baton-a2a';
import { startBank } from './bank.js';

const folder = mkdtempSync(join(tmpdir(), 'baton-refunds-'));
process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
const db = join(folder, 'baton.db');
const cli = fileURLToPath(new URL('dist/cli/main.js', import.meta.resolve('baton-a2a/package.json')));
const baton = async (...args) => (await promisify(execFile)(process.execPath, [cli, ...args, '--db', db])).stdout;

const bank = await startBank();
process.env.BANK_URL = bank.url;
const agent = await loadAgent(fileURLToPath(new URL('agent.ts', import.meta.url)));
const server = await serve({ agents: [agent], port: 0, db });
const shop = await connect(server.url);

async function customer(text) {
  console.log(`Customer: ${text}`);
  const reply = await shop.send(text, { contextId: 'a-chat' });
  console.log(`Agent:    ${reply.text}`);
  return reply.task.id;
}

/** Resolves to the first approval in the manager's inbox, once there is one. */
async function nextApproval() {
  for (; ; await sleep(100)) {
    const [approval] = JSON.parse(await baton('admin', 'approvals', '-o', 'json'));
    if (approval) return approval;
  }
}

await customer('Please refund A-17.');

const first = customer('Please refund B-42.');
const approval = await nextApproval();
const second = customer('Hello? I want my money for B-42!');
console.log(`Manager:  ${approval.parts[0].text} Yes.`);
await baton('admin', 'approve', approval.id, '--comment', 'It came broken.');
await second;

console.log(`\n$ baton admin list --tag order=B-42\n${await baton('admin', 'list', '--tag', 'order=B-42')}`);
console.log(`$ baton log ${await first}\n${await baton('log', await first)}`);
console.log(`Three messages, ${bank.payments.size} payments.`);
await server.close();
bank.close();
