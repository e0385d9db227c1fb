/** The agent as an executor of the official SDK. It goes through the same states as on Baton. */
import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { Role, TaskState } from '@a2a-js/sdk';
import { AgentEvent } from '@a2a-js/sdk/server';
import { chunks, echo, parseCommand, SLEEP_MILLISECONDS } from './work.js';

const STAMP_MILLISECONDS = 20;

const textParts = (value) => [{ content: { $case: 'text', value } }];

/** Holds the function that lets each `hold` task go on. */
const held = [];

export const executor = {
  async execute({ taskId, contextId, userMessage }, bus) {
    const { verb, argument } = parseCommand(userMessage.parts[0].content.value);
    if (verb === 'reply') {
      const parts = textParts(echo(argument));
      bus.publish(AgentEvent.message({ messageId: randomUUID(), contextId, role: Role.ROLE_AGENT, parts }));
      return bus.finished();
    }

    const status = (state) => ({ state, timestamp: new Date().toISOString() });
    const moveTo = (state) => bus.publish(AgentEvent.statusUpdate({ taskId, contextId, status: status(state) }));
    const write = (value, append, lastChunk) => {
      const artifact = { artifactId: 'result', name: 'result', parts: textParts(value) };
      bus.publish(AgentEvent.artifactUpdate({ taskId, contextId, artifact, append, lastChunk }));
    };

    const submitted = status(TaskState.TASK_STATE_SUBMITTED);
    bus.publish(AgentEvent.task({ id: taskId, contextId, status: submitted, artifacts: [], history: [userMessage] }));
    moveTo(TaskState.TASK_STATE_WORKING);

    if (verb === 'echo') write(echo(argument), false, true);
    else if (verb === 'stream') {
      const count = Number(argument);
      let written = 0;
      for await (const chunk of chunks(count)) write(chunk, written > 0, ++written === count);
    } else if (verb === 'stamp') {
      for (let written = 0; written < Number(argument); written++) {
        await delay(STAMP_MILLISECONDS);
        write(`${process.hrtime.bigint()} `, written > 0, written + 1 === Number(argument));
      }
    } else if (verb === 'hold') {
      write(echo(''), false, false);
      await new Promise((resolve) => held.push(resolve));
      write(argument, true, true);
    } else if (verb === 'release') {
      for (const release of held.splice(0)) release();
    } else await delay(SLEEP_MILLISECONDS);

    moveTo(TaskState.TASK_STATE_COMPLETED);
    bus.finished();
  },

  cancelTask: () => Promise.reject(new Error('The benchmark cancels no task.')),
};
