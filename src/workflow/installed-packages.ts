/**
 * jiti tries `paths` and `baseUrl` before packages, and takes any file that they lead to. But projects also use them
 * for a package's types, and `baseUrl` would let config.json hide the package `config`. So an installed package wins.
 */
import { fileURLToPath } from 'node:url';
import { createJiti } from 'jiti';

/** What is used here of Babel's path to a string. */
interface StringPath {
  node: { value: string };
  parent: { type: string; callee?: { type: string; name?: string } };
}

interface ProgramPath {
  traverse(visitor: { StringLiteral(path: StringPath): void }): void;
}

const IMPORTS = /^(Import(Declaration|Expression)|Export(All|Named)Declaration)$/;
/** Paths, Node's own modules, and the package that Baton hands to the file itself. */
const NEVER_HIDDEN = /^([./]|node:|baton-a2a(\/|$))/;

/** Returns a Babel plugin that puts a package's own file in each import of `file` that the tsconfig would divert. */
export function preferInstalledPackages(file: string, tsconfigPaths: string): object {
  const plain = createJiti(file, { fsCache: false, tsconfigPaths: false });
  const mapped = createJiti(file, { fsCache: false, tsconfigPaths });
  function StringLiteral({ node, parent: { type, callee } }: StringPath): void {
    const isRequire = callee?.name === 'require' || type === 'TSExternalModuleReference';
    if (!(isRequire || callee?.type === 'Import' || IMPORTS.test(type)) || NEVER_HIDDEN.test(node.value)) return;
    const conditions = ['node', isRequire ? 'require' : 'import'];
    const [installed, diverted] = [plain, mapped].map((jiti) => jiti.esmResolve(node.value, { try: true, conditions }));
    if (installed?.startsWith('file:') && installed !== diverted) node.value = fileURLToPath(installed);
  }
  // Other plugins rewrite the imports, so this one goes through the file first.
  return { visitor: { Program: (program: ProgramPath) => program.traverse({ StringLiteral }) } };
}
