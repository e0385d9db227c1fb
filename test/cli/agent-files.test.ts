import { expect } from 'vitest';
import * as baton from '../../src/index.js';
import { test } from '../support/process.js';

const IMPORT = "import { defineAgent } from 'baton-a2a';\n";

test.for([
  ['a missing file', {}, /agent\.ts does not exist\. .*baton init/],
  ['a folder', { 'agent.ts/inside': '' }, /agent\.ts cannot be read \(EISDIR\)/],
  ['an empty file', { 'agent.ts': '' }, /agent\.ts: It exports no agent\. .*export default defineAgent/],
  ['only a named export', { 'agent.ts': "export const name = 'a';" }, /agent\.ts: It exports no agent/],
  ['a function', { 'agent.ts': 'export default () => 1;' }, /agent\.ts: It exports no agent/],
  ['a syntax error', { 'agent.ts': `${IMPORT}\nconst a = (;\n` }, /agent\.ts:3: Unexpected token\. Fix the syntax/],
  [
    'a syntax error in an import',
    { 'agent.ts': "import './lib/tools.js';", 'lib/tools.ts': '\nconst a = (;' },
    /lib\/tools\.ts:2: Unexpected token/,
  ],
  [
    'a missing package',
    { 'agent.ts': "import 'left-out';" },
    /agent\.ts:1: Cannot find module 'left-out'\. Install it/,
  ],
  [
    'an agent with no description',
    { 'agent.ts': `${IMPORT}export default defineAgent({ name: 'a', run() {} });` },
    /agent\.ts:2: The agent "a" needs a description/,
  ],
  [
    'an error at the top level, with a timer left open',
    { 'agent.ts': "setInterval(() => {}, 1000);\nthrow new Error('Set API_KEY.\\nMore.');" },
    /agent\.ts:2: .*Set API_KEY/,
  ],
] as const)('%s is a one-line error', async ([, files, complaint], { workspace }) => {
  for (const [name, content] of Object.entries<string>(files)) workspace.write(name, content);
  const { code, stdout, stderr } = await workspace.run(['serve', 'agent.ts', '--port', '0']);
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toMatch(/^error: .+\n$/);
  expect(stderr).toMatch(complaint);
});

test('a file of another kind is refused by its name', async ({ workspace }) => {
  workspace.write('agent.py', 'print(1)');
  const { code, stderr } = await workspace.run(['serve', 'agent.py']);
  expect(code).toBe(1);
  expect(stderr).toMatch(/agent\.py is not an agent's file\. Name one that ends in \.ts/);
});

const LISTS_EXPORTS = `import * as baton from 'baton-a2a';
export default { name: 'lister', description: 'Lists the exports.', run: () => Object.keys(baton).sort() };`;

test.for([
  ['the command', 'lister.ts'],
  ['loadAgent', 'outer.ts'],
] as const)('a file that %s loads gets every export of the package', async ([, file], { workspace }) => {
  workspace.write('lister.ts', LISTS_EXPORTS);
  workspace.write('outer.ts', "import { loadAgent } from 'baton-a2a';\nexport default await loadAgent('lister.ts');");
  const { stdout } = await workspace.run(['run', file, 'list', '-o', 'json']);
  expect(JSON.parse(stdout).artifacts[0].parts[0].data).toEqual(Object.keys(baton).sort());
});
