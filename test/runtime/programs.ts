/** Random agents whose result does not depend on when they are interrupted. */
import fc from 'fast-check';

export const programs = fc.letrec((tie) => {
  const children = fc.array(tie('node'), { minLength: 1, maxLength: 3 });
  return {
    node: fc.oneof(
      { maxDepth: 3 },
      fc.record({ kind: fc.constantFrom('step', 'flaky', 'failing', 'stream', 'sleep', 'ask', 'progress', 'sprint') }),
      { weight: 2, arbitrary: fc.record({ kind: fc.constantFrom('sequence', 'all', 'race'), children }) },
    ),
  };
}).node;

/** `onStep` is told the name of each step whose body begins. */
export function runOf(program, onStep) {
  // No two sets of these waits have the same sum, so no two branches of a race finish together.
  const waits = new Map();
  (function assign(node, path) {
    waits.set(path, 1000 * 2 ** Math.min(waits.size, 28) + waits.size);
    node.children?.forEach((child, index) => assign(child, `${path}${index}`));
  })(program, 'p');

  async function perform(task, { kind, children }, path) {
    const step = (name, body, options?) => task.step(name, (context) => (onStep(name), body(context), name), options);
    const child = (node, index) => perform(task.scope(index), node, `${path}${index}`);
    const fail = () => {
      throw new Error(`${path} failed`);
    };
    switch (kind) {
      case 'step':
        return step(path, () => {});
      case 'flaky':
        return step(path, ({ attempt }) => attempt === 1 && fail(), { retry: { delay: 0 } });
      case 'failing':
        return step(path, fail).catch((error) => error.message);
      case 'stream':
        return step(path, ({ emit }) => [...'abc'].forEach(emit));
      case 'sleep':
        return task.sleep(waits.get(path));
      case 'ask':
        return (await task.ask(path)).text;
      case 'progress':
        return task.progress(path);
      case 'sprint': {
        // Either step may win, but every replay must agree with the first run.
        const winner = await Promise.race(['x', 'y'].map((name) => step(path + name, () => {})));
        return winner === (await task.step('winner', () => winner));
      }
      case 'sequence': {
        const results = [];
        for (const [index, node] of children.entries()) results.push(await child(node, index));
        return results;
      }
      case 'all':
        return Promise.all(children.map(child));
      case 'race':
        return Promise.race(
          children.map(async (node, index) => {
            await task.scope(`start${index}`).sleep(waits.get(`${path}${index}`) * 3);
            return [index, await child(node, index)];
          }),
        );
    }
  }
  return async (task) => ({ result: await perform(task, program, 'p') });
}
