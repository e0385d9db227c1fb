/** How well calls with no limit keep an agent busy that takes a few at a time and refuses the rest. */
import { once } from 'node:events';
import { createServer, type OutgoingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { send } from '../client.js';
import { row, scaledCount } from '../rows.js';
import { timeOf, type BenchOptions, type Row } from '../scenario.js';
import { withServer } from '../server-processes.js';

const CALLS = 500;
const AT_A_TIME = 5;
const WORK_MS = 50;
const CALLER = { name: 'Baton, calling a busy agent', program: 'fanning-out.js' };
const REFUSALS = { '429': {}, '429 and Retry-After': { 'retry-after': '1' } };

export async function backPressure(benchOptions: BenchOptions): Promise<Row[]> {
  const { count, text } = scaledCount(CALLS, benchOptions);
  const rows: Row[] = [];
  for (const [refusal, headers] of Object.entries(REFUSALS)) {
    for (const tasks of [1, count]) {
      const { elapsed, refusals } = await measure(tasks, count / tasks, headers);
      const what = `${text} calls from ${tasks === 1 ? 'one task' : 'as many tasks'}, ${AT_A_TIME} taken at a time and the rest given ${refusal}`;
      const ideal = (count * WORK_MS) / AT_A_TIME;
      rows.push(
        row(what, [elapsed / ideal], 'times the ideal time', { decimals: 2, goal: { under: 2 } }),
        row(`${what}: refusals`, [refusals], 'refusals', { goal: { under: CALLS } }),
      );
    }
  }
  return rows;
}

async function measure(
  tasks: number,
  callsEach: number,
  headers: OutgoingHttpHeaders,
): Promise<{ elapsed: number; refusals: number }> {
  let [open, refusals] = [0, 0];
  const agent = createServer((request, response) => {
    const reply = (body: object): void =>
      void response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (request.method === 'GET') return reply(cardAt(url));
    if (open === AT_A_TIME) {
      refusals++;
      return void response.writeHead(429, headers).end();
    }
    open++;
    void Promise.all([json(request), delay(WORK_MS)]).then(([body]) => {
      open--;
      const message = { messageId: 'reply', role: 'ROLE_AGENT', parts: [{ text: 'Done.' }] };
      reply({ jsonrpc: '2.0', id: (body as { id: unknown }).id, result: { message } });
    });
  });
  await once(agent.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(agent.address() as AddressInfo).port}`;
  try {
    return await withServer(CALLER, async (caller) => {
      const run = async (): Promise<void> => {
        const { status } = await send(caller.url, `${url} ${callsEach}`);
        if (status.state !== 'TASK_STATE_COMPLETED') throw new Error(`A task ended in ${status.state}.`);
      };
      const elapsed = await timeOf(() => Promise.all(Array.from({ length: tasks }, run)));
      return { elapsed, refusals };
    });
  } finally {
    agent.close().closeAllConnections();
  }
}

function cardAt(url: string): object {
  return {
    name: 'busy',
    description: 'Takes a few calls at a time.',
    version: '1',
    supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
    capabilities: {},
    skills: [],
  };
}
