/** REST beside JSON-RPC, gRPC beside the SDK's, and what a client that stops reading costs on each. */
import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import { call, message, send } from '../client.js';
import { BATON, SDK_SQLITE, withServer, type Contender, type Running } from '../contenders.js';
import { grpcEchoesPerSecond, stallGrpc } from '../grpc.js';
import { growthRows } from '../memory.js';
import { figure, median, repeat, summary, type Effort, type Row } from '../scenario.js';
import { echoesPerSecond } from '../wrk.js';

const REST_SHARE = 0.9;
const TIMES_SDK_ON_GRPC = 3;
/** Even the shorter stream is more than the system's socket buffers take. */
const UNREAD = { clients: 10, megabytes: 10 };
const PATIENCE_SECONDS = 120;

/** Opens a stream and reads none of it. Resolves to a function that hangs up. */
type Stall = (server: Running, text: string) => Promise<() => void>;

const STALLS: Record<string, Stall> = {
  'JSON-RPC': ({ url }, text) =>
    stallHttp(url, { jsonrpc: '2.0', id: 1, method: 'SendStreamingMessage', params: { message: message(text) } }),
  REST: ({ url }, text) => stallHttp(`${url}/message:stream`, { message: message(text) }),
  gRPC: ({ grpcAddress }, text) => stallGrpc(grpcAddress, text),
};

export async function bindings(effort: Effort): Promise<Row[]> {
  const rows = [...(await restRows(effort)), ...(await grpcRows(effort))];
  const { clients, megabytes } = UNREAD;
  for (const [binding, stall] of Object.entries(STALLS)) {
    const subject = `${clients * megabytes} MB more unread over ${binding}`;
    const read = async (server: Running): Promise<Record<'before' | 'after', NodeJS.MemoryUsage>> => ({
      before: await leaveUnread(server, stall, megabytes),
      after: await leaveUnread(server, stall, 2 * megabytes),
    });
    rows.push(...(await growthRows(subject, BATON, effort, read, { grpc: binding === 'gRPC' })));
  }
  return rows;
}

async function restRows({ rounds, seconds }: Effort): Promise<Row[]> {
  const pairs = await withServer(BATON, async ({ url }) => {
    const rate = async (path: string): Promise<number> => {
      const measured = await echoesPerSecond(url + path, seconds);
      // wrk leaves requests behind, which the next round should not pay for.
      await send(url, 'echo last');
      return measured;
    };
    const round = async (): Promise<{ rpc: number; rest: number }> => ({
      rpc: await rate('/'),
      rest: await rate('/message:send'),
    });
    await round();
    return repeat(rounds, round);
  });
  const [rpc, rest] = [pairs.map((pair) => pair.rpc), pairs.map((pair) => pair.rest)];
  const share = median(rest) / median(rpc);
  return [
    { measure: `Tasks over JSON-RPC, ${BATON.name}`, result: summary(rpc, 'a second') },
    { measure: `Tasks over REST, ${BATON.name}`, result: summary(rest, 'a second') },
    {
      measure: 'REST against JSON-RPC',
      result: `${figure(share, 2)} times`,
      target: { text: `at least ${REST_SHARE}`, met: share >= REST_SHARE },
    },
  ];
}

async function grpcRows({ rounds, seconds }: Effort): Promise<Row[]> {
  const measure = async ({ grpcAddress }: Running): Promise<number[]> => {
    const round = (): Promise<number> => grpcEchoesPerSecond(grpcAddress, seconds);
    await round();
    return repeat(rounds, round);
  };
  const rates = (contender: Contender): Promise<number[]> => withServer(contender, measure, { grpc: true });
  const [baton, sdk] = [await rates(BATON), await rates(SDK_SQLITE)];
  const lead = median(baton) / median(sdk);
  return [
    { measure: `Tasks over gRPC, ${BATON.name}`, result: summary(baton, 'a second') },
    { measure: `Tasks over gRPC, ${SDK_SQLITE.name}`, result: summary(sdk, 'a second') },
    {
      measure: `gRPC, Baton against the ${SDK_SQLITE.name}`,
      result: `${figure(lead, 1)} times`,
      target: { text: `at least ${TIMES_SDK_ON_GRPC}`, met: lead >= TIMES_SDK_ON_GRPC },
    },
  ];
}

/** Reads the memory once every task has completed, while its client is still connected. */
async function leaveUnread(server: Running, stall: Stall, megabytes: number): Promise<NodeJS.MemoryUsage> {
  const filter = { status: 'TASK_STATE_COMPLETED', pageSize: 1 };
  const completed = async (): Promise<number> =>
    (await call<{ totalSize: number }>(server.url, 'ListTasks', filter)).totalSize;
  const deadline = Date.now() + PATIENCE_SECONDS * 1000;
  const hangUps: (() => void)[] = [];
  try {
    // One task at a time, so that the agents' own text does not set the high-water mark.
    while (hangUps.length < UNREAD.clients) {
      const before = await completed();
      hangUps.push(await stall(server, `flood ${megabytes}`));
      while ((await completed()) === before) {
        if (Date.now() > deadline) throw new Error('A task whose stream is unread did not complete.');
        await delay(50);
      }
    }
    return await server.memory();
  } finally {
    for (const hangUp of hangUps) hangUp();
  }
}

async function stallHttp(url: string, body: object): Promise<() => void> {
  const sent = request(url, { method: 'POST', headers: { 'Content-Type': 'application/json', 'A2A-Version': '1.0' } });
  const [response] = (await once(sent.end(JSON.stringify(body)), 'response')) as [IncomingMessage];
  if (response.headers['content-type'] !== 'text/event-stream') throw new Error('The answer is not a stream.');
  return () => response.destroy();
}
