/** An agent's file loads as its project's own tools would load it. One workflow has a worker of each kind. */
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { ROOT, test } from '../support/process.js';

const fields = (value) => `{ name: 'a', description: 'd', run: () => ${value} }`;
const esm = (head, value = 'word') => `${head}\nexport default ${fields(value)};`;
const tsconfig = (compilerOptions) => JSON.stringify({ compilerOptions });
const WORD = `export const word: string = 'ok';`;
const JSX = `(tag, props) => tag + props.id`;

/** The first file of each is the agent, which returns "ok". */
const PROJECTS = {
  paths: {
    'src/agent.ts': esm(`import { word } from '@/word'; import '@/word.js'; import '@lib';`),
    'src/lib/word.ts': WORD,
    'src/lib/index.ts': '',
    'tsconfig.json': '\ufeff{\n// A comment\n"extends": "./config/base", }',
    'config/base.json': tsconfig({ paths: { '@/*': ['../none/*', '../src/lib/*'], '@lib': ['../src/lib'] } }),
  },
  pathsFromJs: {
    'agent.mjs': esm(`import { word } from './helper.mjs';`),
    'helper.mjs': `export { word } from '~/word';`,
    'word.ts': WORD,
    'tsconfig.json': tsconfig({ paths: { '~/*': ['./*'] } }),
  },
  baseUrl: {
    'agent.mts': esm(`import { word } from 'lib/word';`),
    'src/lib/word.ts': WORD,
    'tsconfig.json': tsconfig({ baseUrl: 'src' }),
  },
  pathsToTypes: {
    'agent.ts': esm(`import { word } from 'words';`),
    'types/words.d.ts': 'export declare const word: string;',
    'node_modules/words/index.js': `exports.word = 'ok';`,
    'tsconfig.json': tsconfig({ paths: { words: ['./types/words.d.ts'] } }),
  },
  fileNamedAsPackage: {
    'agent.ts': esm(`const { o } = require('config'); const { k } = await import('config');`, 'o + k'),
    'config.json': '{}',
    'node_modules/config/index.js': `exports.o = 'o'; exports.k = 'k';`,
    'tsconfig.json': tsconfig({ baseUrl: '.' }),
  },
  pathsToPackages: {
    'agent.ts': esm(`import { word } from './helper.js';`),
    'helper.ts': `export * from 'words';`,
    'node_modules/words/package.json': JSON.stringify({ exports: { import: './new.mjs' } }),
    'node_modules/words/new.mjs': `export const word = 'ok';`,
    'node_modules/words/index.js': `exports.word = 'old';`,
    'tsconfig.json': tsconfig({ baseUrl: '.', paths: { '*': ['node_modules/*'] } }),
  },
  unreadableTsconfig: { 'agent.ts': esm('', `'ok'`), 'tsconfig.json': '{ "extends": "@tsconfig/left-out" }' },
  imports: {
    'agent.ts': esm(`import { word } from '#word'; import '#lib/other';`),
    'word.ts': WORD,
    'lib/other.ts': '',
    'package.json': JSON.stringify({ imports: { '#word': { node: './word.ts' }, '#lib/*': './lib/*.ts' } }),
  },
  cjs: {
    'agent.cjs': `const { define } = require('./helper.cjs'); module.exports = define(${fields(`'ok'`)});`,
    'helper.cjs': `exports.define = require('baton-a2a').defineAgent;`,
  },
  commonJs: { 'agent.js': `module.exports = ${fields(`'ok'`)};` },
  compiled: { 'agent.cjs': `exports.__esModule = true; exports.default = ${fields(`'ok'`)};` },
  cts: { 'agent.cts': `import lib = require('./word.cjs'); export = ${fields('lib.word')};`, 'word.cts': WORD },
  json: {
    'agent.ts': esm(`import a from './a.json' with { type: 'json' }; import { k } from './a.json';`, 'a.o + <string>k'),
    'a.json': '{ "o": "o", "k": "k" }',
  },
  jsx: {
    'agent.tsx': esm(`import { view } from './view';`, 'view'),
    'view.jsx': 'export const view = <o id="k" />;',
    'node_modules/tags/jsx-runtime.js': `exports.jsx = ${JSX};`,
    'tsconfig.json': tsconfig({ jsx: 'react-jsx', jsxImportSource: 'tags' }),
  },
  classicJsx: {
    'agent.tsx': esm(`import { h } from './h.js';`, '<o id="k" />'),
    'h.ts': `export const h = ${JSX};`,
    'tsconfig.json': tsconfig({ jsx: 'react', jsxFactory: 'h' }),
  },
  decorators: {
    'agent.ts': esm(`const named = (_, { name }) => () => name;\nclass A { @named ok = 'no'; }`, 'new A().ok'),
    'tsconfig.json': tsconfig({}),
  },
  experimentalDecorators: {
    'agent.ts': esm(`let word; const note = (_, key) => { word = key; };\nclass A { @note ok = 1; }\nnew A();`),
    'tsconfig.json': tsconfig({ experimentalDecorators: true }),
  },
};

test('each kind of project loads', async ({ workspace }) => {
  const names = Object.keys(PROJECTS);
  for (const [name, files] of Object.entries(PROJECTS)) {
    for (const [file, content] of Object.entries(files))
      workspace.write(`${name}/${file}`, content.replace(`name: 'a'`, `name: '${name}'`));
  }
  workspace.write('node_modules/.keep', '');
  symlinkSync(join(ROOT, 'node_modules/typescript'), workspace.path('node_modules/typescript'));
  const flow = {
    name: 'flow',
    description: 'd',
    workers: names.map((name) => ({ name, capabilities: [name], agent: `${name}/${Object.keys(PROJECTS[name])[0]}` })),
    steps: names.map((id) => ({ id, capability: id })),
    output: Object.fromEntries(names.map((id) => [id, `{% steps.${id}.text %}`])),
  };
  workspace.write('flow.yaml', JSON.stringify(flow));

  const { code, stdout, stderr } = await workspace.run(['run', 'flow.yaml', 'go', '-o', 'json']);
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout).artifacts[0].parts[0].data).toEqual(Object.fromEntries(names.map((id) => [id, 'ok'])));
  expect(stderr).toMatch(/unreadableTsconfig\/tsconfig\.json is ignored: .*@tsconfig\/left-out/);
});

test('a mistake in an imported file is reported with that file and its line', async ({ workspace }) => {
  const imported = {
    'throws.mjs': '\nnull.name;',
    'missing.ts': `\n\nimport './gone.js';`,
    'broken.json': '{\n"a": 1,\n}',
    'syntax.cjs': '\nconst a = (;',
  };
  for (const [name, content] of Object.entries(imported)) {
    workspace.write(name, content);
    workspace.write(`uses-${name}.ts`, `import './${name}';`);
  }
  const { stderr } = await workspace.run(['check', ...Object.keys(imported).map((name) => `uses-${name}.ts`)]);
  expect(stderr.match(/^\S+(?=: )/gm)).toEqual(['throws.mjs:2', 'missing.ts:3', 'broken.json:3', 'syntax.cjs:2']);
});
