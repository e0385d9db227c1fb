/** A folder of src/ imports only from those before it. The last, cli/, may import the package's root too. */
const FOLDERS = [
  'util',
  'protocol',
  'store',
  'client',
  'mcp',
  'directory',
  'agent',
  'runtime',
  'outbox',
  'timeline',
  'admin',
  'node',
  'workflow',
  'proxy',
  'ai',
  'server',
  'testing',
  'cli',
];

const inFolders = (folders) => `^src/(${folders.join('|')})/`;

export default {
  forbidden: [
    ...FOLDERS.slice(0, -1).map((folder, index) => ({
      name: `${folder}-imports-only-earlier-folders`,
      from: { path: inFolders([folder]) },
      to: { path: '^src/', pathNot: inFolders(FOLDERS.slice(0, index + 1)) },
    })),
    {
      name: 'every-folder-has-a-place-in-the-order',
      from: {},
      to: { path: '^src/', pathNot: [inFolders(FOLDERS), '^src/(index|exports)\\.ts$'] },
    },
    {
      name: 'no-cycles',
      from: {},
      to: { circular: true },
    },
    { name: 'no-unresolved-imports', from: {}, to: { couldNotResolve: true } },
    {
      name: 'source-needs-only-what-ships',
      from: { path: '^src/' },
      to: { dependencyTypes: ['npm-dev', 'npm-no-pkg'], dependencyTypesNot: ['type-only', 'npm-peer'] },
    },
  ].map((rule) => ({ severity: 'error', ...rule })),
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default', 'types'] },
  },
};
