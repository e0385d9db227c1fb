/** Load from wrk, whose Lua script writes each request and checks each answer. */
import { execFile, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { CONNECTIONS } from './scenario.js';

/** The last line that echo.lua prints. */
interface Tally {
  right: number;
  wrong: number;
  socketErrors: number;
  seconds: number;
}

/** Undefined if wrk is not installed. */
export function wrkVersion(): string | undefined {
  const { error, stdout } = spawnSync('wrk', ['--version'], { encoding: 'utf8' });
  return error ? undefined : stdout.split(' ')[1];
}

/** Sends `echo` tasks. One wrong answer or broken connection voids the measurement. */
export async function echoesPerSecond(url: string, seconds: number, token = ''): Promise<number> {
  if (!wrkVersion()) {
    throw new Error('The load comes from wrk, which is missing. Run "sudo apt install wrk" or "brew install wrk".');
  }
  const script = join(import.meta.dirname, 'echo.lua');
  const options = ['-t1', `-c${CONNECTIONS}`, `-d${seconds}s`, '--timeout', '30s', '--script', script];
  const { stdout, stderr } = await promisify(execFile)('wrk', [...options, url, '--', randomUUID(), token]);
  const tally = JSON.parse(stdout.trim().split('\n').at(-1) ?? '') as Tally;

  if (tally.wrong > 0) throw new Error(`Answers were wrong: ${tally.wrong}. The first: ${stderr}`);
  if (tally.socketErrors > 0) throw new Error(`Requests failed or timed out: ${tally.socketErrors}.`);
  if (tally.right === 0) throw new Error(`No answer came in ${seconds} s.`);
  return tally.right / tally.seconds;
}
