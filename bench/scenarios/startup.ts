/** `baton send` to a local agent, from the start of its process to the end, beside a Node that does nothing. */
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { BATON, withServer } from '../contenders.js';
import { figure, median, repeat, summary, type Effort, type Row } from '../scenario.js';

const COMMAND = join(import.meta.dirname, '../../dist/cli/main.js');
const RUNS_IN_A_ROUND = 5;
const ALLOWANCE = { timesNode: 3, milliseconds: 250 };

export async function startup({ rounds }: Effort): Promise<Row[]> {
  const pairs = await withServer(BATON, async ({ url }) => {
    // In turns, so that a busy moment slows both.
    const pair = async (): Promise<{ node: number; send: number }> => {
      const word = randomUUID();
      return {
        node: await timeNode(['-e', ''], ''),
        send: await timeNode([COMMAND, 'send', '--agent-card', url, `echo ${word}`], `heard ${word}`),
      };
    };
    await pair();
    return repeat(rounds * RUNS_IN_A_ROUND, pair);
  });
  const [node, send] = [pairs.map((pair) => pair.node), pairs.map((pair) => pair.send)];
  const most = ALLOWANCE.timesNode * median(node) + ALLOWANCE.milliseconds;
  return [
    { measure: "`node -e ''`", result: summary(node, 'ms') },
    {
      measure: '`baton send` to a local agent',
      result: summary(send, 'ms'),
      target: { text: `under ${figure(most)} ms`, met: median(send) < most },
    },
  ];
}

async function timeNode(args: string[], expected: string): Promise<number> {
  const start = performance.now();
  const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: 60_000 });
  const elapsed = performance.now() - start;
  if (!stdout.includes(expected)) throw new Error(`The command did not print "${expected}", but: ${stdout}`);
  return elapsed;
}
