/** Carries out the plan in its message, and leaves a mark in a file for all that its steps do. */
import { randomBytes } from 'node:crypto';
import { openSync, writeSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { defineAgent, type StepContext } from 'baton-a2a';
import type { Effect, Order } from '../checker/history.js';

const { CHAOS_EFFECTS = '', CHAOS_PROCESS = '' } = process.env;
const effects = openSync(CHAOS_EFFECTS, 'a');

/** One write to a file opened for appending: it survives a kill, and has one place among those of all processes. */
function mark(effect: Omit<Effect, 'process' | 'at'>): void {
  writeSync(effects, `${JSON.stringify({ ...effect, process: CHAOS_PROCESS, at: Date.now() })}\n`);
}

export default defineAgent({
  name: 'worker',
  description: 'Carries out a plan.',

  async run(task) {
    const { plan = [] } = task.data as unknown as Order;
    const results: Record<string, string> = {};

    async function act(step: number, ms: number, chunks: number, { idempotencyKey, emit }: StepContext) {
      const token = randomBytes(6).toString('hex');
      mark({ kind: 'began', task: task.id, step, token, key: idempotencyKey });
      // It ignores its signal, as careless code does.
      if (chunks === 0) await delay(ms);
      for (let number = 0; number < chunks; number++) {
        await emit(`${step}/${token}/${number};`);
        await delay(ms / chunks);
      }
      return token;
    }

    for (const [step, operation] of plan.entries()) {
      if (operation.kind === 'ask') {
        results[step] = (await task.ask(`question ${step}`)).text;
      } else if (operation.kind === 'sleep') {
        await task.sleep(operation.ms);
        results[step] = 'slept';
      } else {
        const chunks = operation.kind === 'stream' ? operation.chunks : 0;
        const token = await task.step(`step-${step}`, (context) => act(step, operation.ms, chunks, context));
        // Outside a step on purpose, to show what every replay is handed.
        mark({ kind: 'returned', task: task.id, step, token });
        results[step] = token;
      }
      await task.progress(`done ${step}`);
    }
    return results;
  },
});
