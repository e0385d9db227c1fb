/** Turns a project's tsconfig.json into the options with which jiti resolves and compiles the project's files. */
import { createRequire } from 'node:module';
import type { TsConfigJson, TsConfigResult } from 'get-tsconfig';
import { createJiti, type JitiOptions, type TransformOptions } from 'jiti';
import type TypeScript from 'typescript';
import { reportSourceFile } from '../util/source-files.js';
import { preferInstalledPackages } from './installed-packages.js';
import { tsconfigFor } from './tsconfig.js';

/** What may be a decorator. A file without it does not wait for TypeScript's compiler to load. */
const DECORATOR = /(?:^|[(,;]|\{\s|\bexport|\bdefault)\s*@[\w$]+(?=[\s(.])/m;

export async function compilerOptionsFor(filename: string): Promise<JitiOptions> {
  const tsconfig = await tsconfigFor(filename);
  const jiti = createJiti(import.meta.url, { fsCache: false });
  const { transform, extensions } = jiti.options as Required<JitiOptions>;
  const { paths, baseUrl } = tsconfig?.config.compilerOptions ?? {};
  const tsconfigPaths = (paths ?? baseUrl) === undefined ? false : tsconfig?.path;
  return {
    tsconfigPaths,
    extensions: [...extensions, '.jsx'],
    transform(options) {
      const { filename: file = filename, ts, source: written } = options;
      reportSourceFile(file);
      const source = tsconfig && ts && DECORATOR.test(written) ? compileDecorators(written, file, tsconfig) : written;
      // In a .ts file, `<T>value` is a cast.
      const jsx = /\.[jt]sx$/i.test(file) ? withJsx(source, tsconfig?.config.compilerOptions) : { source, jsx: false };
      const plugins = tsconfigPaths ? [preferInstalledPackages(file, tsconfigPaths)] : [];
      return transform({ ...options, ...jsx, babel: { plugins } });
    },
  };
}

function withJsx(source: string, options: TsConfigJson.CompilerOptions = {}): Pick<TransformOptions, 'source' | 'jsx'> {
  const { jsx, jsxFactory, jsxFragmentFactory, jsxImportSource: importSource } = options;
  if (jsx !== 'react' && !jsxFactory) return { source, jsx: { runtime: 'automatic', importSource } };
  // Only a pragma keeps the factory's import from being dropped as unused. At the end of the file it moves no line.
  const pragmas = Object.entries({ '@jsx ': jsxFactory, '@jsxFrag ': jsxFragmentFactory })
    .filter(([pragma, name]) => name && !source.includes(pragma))
    .map(([pragma, name = '']) => `\n/* ${pragma}${name} */`);
  return { source: source + pragmas.join(''), jsx: { runtime: 'classic' } };
}

/**
 * jiti knows only `experimentalDecorators`, and would call a standard decorator with the wrong arguments. So a project
 * that has TypeScript's compiler compiles its own.
 */
function compileDecorators(source: string, fileName: string, { path, config }: TsConfigResult): string {
  const ts = typeScriptOf(path);
  if (!ts) return source;
  const hasDecorator = (node: TypeScript.Node): true | undefined =>
    ts.isDecorator(node) || ts.forEachChild(node, hasDecorator);
  if (!hasDecorator(ts.createSourceFile(fileName, source, ts.ScriptTarget.Latest))) return source;
  const { options } = ts.convertCompilerOptionsFromJson(config.compilerOptions, '.');
  const { outputText, diagnostics = [] } = ts.transpileModule(source, {
    fileName,
    reportDiagnostics: true,
    compilerOptions: {
      experimentalDecorators: options.experimentalDecorators,
      emitDecoratorMetadata: options.emitDecoratorMetadata,
      useDefineForClassFields: options.useDefineForClassFields,
      // A later target would leave standard decorators as they are.
      target: ts.ScriptTarget.ES2022,
      module: ts.ModuleKind.ESNext,
      jsx: ts.JsxEmit.Preserve,
    },
  });
  // The compiler writes code even after a syntax error, which jiti will report with its line.
  return diagnostics.some(({ file }) => file) ? source : outputText;
}

function typeScriptOf(tsconfig: string): typeof TypeScript | undefined {
  try {
    const ts = createRequire(tsconfig)('typescript') as Partial<typeof TypeScript>;
    return ts.transpileModule && (ts as typeof TypeScript);
  } catch {
    return undefined;
  }
}
