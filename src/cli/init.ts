import { writeFile } from 'node:fs/promises';
import { SetupError } from '../util/setup-error.js';

const FILE = 'agent.ts';

const FIRST_AGENT = `import { defineAgent } from 'baton-a2a';

export default defineAgent({
  name: 'word-counter',
  description: 'Counts the words in a text, in no hurry.',
  // Raise this when you change run. A task that the new code does not fit then pauses, and repeats no step.
  version: 1,
  // A bug pauses its tasks too. They go on when you serve the fix with a higher version.
  onError: 'pause',
  skills: [{ id: 'count-words', description: 'Counts words.', examples: ['How many words are these?'] }],

  // After a crash this function runs again from the top, and what it had finished is not done twice.
  async run(task) {
    // A step's result is recorded. Put model calls, requests and all other side effects in steps.
    const words = await task.step('count', () => task.text.split(/\\s+/).filter(Boolean).length);

    await task.progress('Checking the count');
    // This timer outlives the process. Make it longer, kill the server while it runs, and start the server again.
    await task.sleep('1s');

    // What you return becomes the task's artifact.
    return \`Words: \${words}\`;
  },
});
`;

/** `baton init` */
export async function init(): Promise<void> {
  try {
    await writeFile(FILE, FIRST_AGENT, { flag: 'wx' });
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    const problem =
      code === 'EEXIST'
        ? `already exists, and is unchanged. Serve it with "baton serve ${FILE}", or run this in another folder.`
        : `cannot be written (${String(code)}). Run this in a folder that you can write to.`;
    throw new SetupError(`${FILE} ${problem}`, { cause });
  }
  console.log(
    `Wrote ${FILE}. Next, serve it and send it the request that the server prints:\n\n  ${process.env.npm_command === 'exec' ? 'npx ' : ''}baton serve ${FILE}\n`,
  );
}
