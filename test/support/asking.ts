import { serving } from './agents.js';

/**
 * Asks A and then B, and returns the answers and its follow-ups. Given `hold`, it waits for that first, and tests may
 * send it follow-ups meanwhile.
 */
function askingTwice(hold?) {
  return {
    followUps: true,
    async run(task) {
      if (hold) await task.step('hold', () => hold);
      const answers = [await task.ask('Question A'), await task.ask('Question B')].map(({ text }) => text);
      return [...answers, ...(await task.followUps()).map(({ text }) => `+${text}`)].join(' ');
    },
  };
}

export const servingQuestions = (hold?) => serving(askingTwice(hold), { grpcPort: 0, db: ':memory:' });
