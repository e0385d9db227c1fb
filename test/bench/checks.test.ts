import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { checkStored, checkStream, checkUnderWay } from '../../bench/checks.js';
import { echoesPerSecond, wrkVersion } from '../../bench/wrk.js';
import type { Message, StreamResponse, Task, TaskState } from '../../src/index.js';
import { requires } from '../support/requires.js';

const ids = { taskId: 't', contextId: 'c' };
const artifact = (text: string) => ({ artifactId: 'result', parts: [{ text }] });
const task = (state: TaskState, ...texts: string[]): Task => ({
  id: 't',
  contextId: 'c',
  status: { state },
  artifacts: texts.map(artifact),
});

describe('the checks on streams and stored tasks', () => {
  const opening = { task: task('TASK_STATE_WORKING') };
  const chunk = (index: number, append = true) => ({
    artifactUpdate: { ...ids, artifact: artifact(`word${index} `), append },
  });
  const end: StreamResponse = { statusUpdate: { ...ids, status: { state: 'TASK_STATE_COMPLETED' } } };

  test('pass right answers', () => {
    expect(checkStream([opening, chunk(0, false), chunk(1), end], 2)).toBe('t');
    expect(() => checkStored(task('TASK_STATE_COMPLETED', 'word0 word1 '), 2)).not.toThrow();
    expect(() => checkUnderWay(task('TASK_STATE_SUBMITTED'))).not.toThrow();
  });

  test.each([
    ['no task', [chunk(0), chunk(1), end], /does not open/],
    ['a lost chunk', [opening, chunk(0), end], /does not hold/],
    ['a repeated chunk', [opening, chunk(0), chunk(1), chunk(1), end], /does not hold/],
    ['chunks out of order', [opening, chunk(1), chunk(0), end], /does not hold/],
    ['a chunk that replaces', [opening, chunk(0), chunk(1, false), end], /does not hold/],
    ['no end', [opening, chunk(0), chunk(1)], /ends in TASK_STATE_WORKING/],
  ])('fail a stream with %s', (_, events, reason) => {
    expect(() => checkStream(events, 2)).toThrow(reason);
  });

  test('fail a task that lost text, or that ended when it should sleep', () => {
    expect(() => checkStored(task('TASK_STATE_COMPLETED', 'word0 '), 2)).toThrow(/does not hold/);
    expect(() => checkUnderWay(task('TASK_STATE_FAILED'))).toThrow(/TASK_STATE_FAILED/);
  });
});

requires({ name: 'wrk', found: !!wrkVersion(), howToGet: 'run `apt install wrk` or `brew install wrk`' })(
  "the check in wrk's script",
  () => {
    const right = (heard: string) => task('TASK_STATE_COMPLETED', heard);

    /** The server gives `first` once, then some right answers, then stays silent so as to cost nothing. */
    async function load(first: (heard: string) => Task | undefined) {
      let requests = 0;
      const server = createServer((request, response) => {
        const number = ++requests;
        if (number > 10) return;
        void json(request).then((body) => {
          const { id, params } = body as { id: number; params: { message: Message } };
          const answer = (number === 1 ? first : right)(`heard ${params.message.messageId}`);
          if (answer) response.end(JSON.stringify({ jsonrpc: '2.0', id, result: { task: answer } }));
          else response.destroy();
        });
      }).listen(0, '127.0.0.1');
      await once(server, 'listening');
      try {
        return await echoesPerSecond(`http://127.0.0.1:${(server.address() as AddressInfo).port}`, 2);
      } finally {
        server.close();
        server.closeAllConnections();
      }
    }

    test('counts right answers', async () => {
      expect(await load(right)).toBeGreaterThan(0);
    });

    test.each([
      ['a failed task', (heard: string) => task('TASK_STATE_FAILED', heard), /wrong.*TASK_STATE_FAILED/],
      ["another request's text", (heard: string) => right(`${heard}0`), /wrong/],
      ['two artifacts', (heard: string) => task('TASK_STATE_COMPLETED', heard, heard), /wrong/],
      ['a broken connection', () => undefined, /failed or timed out/],
    ])('fails the round for %s', async (_, first, reason) => {
      await expect(load(first)).rejects.toThrow(reason);
    });
  },
);
