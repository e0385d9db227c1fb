import { existsSync } from 'node:fs';
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { SetupError } from '../util/setup-error.js';

export type Template = 'chat' | 'workflow' | 'proxy';

const FILE = 'agent.ts';

/** What to type once a template's files, which are in templates/, have been written. */
const NEXT_STEPS: Record<Template, (baton: string) => string> = {
  chat: (baton) => `  npm install ai@6 @ai-sdk/openai-compatible@2 zod
  node --test   # uses a mock model, and needs no key
  ${baton} dev agent.mjs

For a real model, copy .env.example to .env, and set MODEL_URL, MODEL_NAME and MODEL_API_KEY there.`,
  workflow: (baton) => `  node --test
  ${baton} dev workflow.yaml`,
  proxy: (baton) => `  node --test
  node stand-in.mjs   # in another terminal, or put your own agent's URL in baton.yaml
  ${baton} dev`,
};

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
export async function init(template?: Template): Promise<void> {
  const baton = process.env.npm_command === 'exec' ? 'npx baton' : 'baton';
  if (template) return writeTemplate(template, baton);
  await writeNew(FILE, FIRST_AGENT, `Serve it with "baton serve ${FILE}", or run this in another folder.`);
  console.log(
    `Wrote ${FILE}. Next, serve it and send it the request that the server prints:\n\n  ${baton} serve ${FILE}\n`,
  );
}

async function writeTemplate(template: Template, baton: string): Promise<void> {
  const folder = new URL(`../../templates/${template}/`, import.meta.url);
  const names = await readdir(folder);
  const advice = 'Move it, or run this in another folder.';
  const taken = names.find((name) => existsSync(name));
  if (taken) throw new SetupError(`${taken} already exists, so nothing was written. ${advice}`);
  for (const name of names) await writeNew(name, await readFile(new URL(name, folder), 'utf8'), advice);
  console.log(`Wrote ${names.join(', ')}. Next:\n\n${NEXT_STEPS[template](baton)}\n`);
}

async function writeNew(file: string, content: string, adviceIfTaken: string): Promise<void> {
  try {
    await writeFile(file, content, { flag: 'wx' });
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    const problem =
      code === 'EEXIST'
        ? `already exists, and is unchanged. ${adviceIfTaken}`
        : `cannot be written (${String(code)}). Run this in a folder that you can write to.`;
    throw new SetupError(`${file} ${problem}`, { cause });
  }
}
