/** Serves one workflow file after another on one store. Its workers are stand-ins that record what they are sent. */
import { expect, onTestFinished } from 'vitest';
import { resumeTask } from '../../src/runtime/resume.js';
import { openStore } from '../../src/store/index.js';
import { Loader } from '../../src/workflow/index.js';
import { serving } from '../support/agents.js';
import { scratchPath } from '../support/scratch.js';
import { dirname, join } from 'node:path';
import { writeFileSync } from 'node:fs';
import { TaskFailed, TaskRejected } from 'baton-a2a';
import { stringify } from 'yaml';

export const worker = (name, capability = 'work') => ({ name, capabilities: [capability], agent: `./${name}.ts` });

export async function deployments() {
  const db = scratchPath('baton.db');
  const store = await openStore(db);
  onTestFinished(() => store.close());
  /** Each entry is a worker's name and its input. A worker fails for an entry that is in `down`. */
  const effects = [];
  const down = new Set();
  const agentFor = (name) => ({
    name,
    description: 'A worker.',
    async run(task) {
      const effect = `${name} ${task.text}`;
      if (down.has(effect)) throw new TaskFailed('Down.');
      if (task.text === 'nonsense') throw new TaskRejected('No.');
      await task.step('effect', () => effects.push(effect));
      return task.text;
    },
  });
  let server;
  let files = 0;

  /** Restarts with these files. Each is given as its fields. */
  async function deploy(...sources) {
    await server?.close();
    const loader = new Loader(() => import('baton-a2a'));
    const agents = [];
    for (const source of sources) {
      const { workers = [worker('a')] } = source;
      for (const { name } of workers)
        writeFileSync(join(dirname(db), `${name}.ts`), `export default globalThis.agentFor('${name}');`);
      const file = join(dirname(db), `flow${++files}.yaml`);
      writeFileSync(file, stringify({ name: 'flow', ...source, workers }));
      globalThis.agentFor = agentFor;
      agents.push(await loader.load(file));
    }
    server = await serving(agents, { db });
  }

  /** Waits until the task has ended, paused or asked, and says which. */
  async function settled(id) {
    const stateOf = async () => {
      const { pause, code, state } = await store.get(id);
      if (pause) return `paused: ${code}`;
      return `${state.slice('TASK_STATE_'.length).toLowerCase()}${code ? `: ${code}` : ''}`;
    };
    await expect.poll(stateOf, { interval: 10 }).not.toMatch(/^(submitted|working)/);
    return stateOf();
  }

  return {
    effects,
    down,
    deploy,
    settled,
    start: (content = 'go') => server.start(content),
    answer: (taskId, content = 'yes') => server.start(content, { taskId }),
    completes: (id) => expect.poll(() => server.stateOf(id), { interval: 10 }).toBe('TASK_STATE_COMPLETED'),
    resume: async (id) => resumeTask(store, await store.get(id), 'tester'),
  };
}
