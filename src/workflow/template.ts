/** Compiles templates: values from the file that may have `{% … %}` expressions anywhere in them. */
import { TaskFailed } from '../agent/api/outcomes.js';
import { fault } from '../agent/replay/faults.js';
import type { Json } from '../protocol/types.js';
import { isObject } from '../util/json.js';
import { Expression, messageOf } from './expression.js';
import type { Names, Scope } from './scope.js';
import type { Path, YamlFile } from './yaml-file.js';

/** JSONata's codes for `$error` and `$assert`, with which an author fails a task on purpose. */
const DELIBERATE_CODES: unknown[] = ['D3137', 'D3141'];

export interface Template {
  (scope: Scope): Promise<Json | undefined>;
  /** The expression, if the template is exactly one. */
  expression?: Expression;
}

/** Where the value that is being compiled is in its file, and which names it can read there. */
export interface CompileContext {
  file: YamlFile;
  path: Path;
  names: Names;
  /** Collects the paths that the value's expressions read. */
  reads?: string[][];
  /** Collects those of the whole file. */
  fileReads: string[][];
}

export function childContext(context: CompileContext, ...path: Path): CompileContext {
  return { ...context, path: [...context.path, ...path] };
}

export function compileTemplate(source: unknown, context: CompileContext): Template {
  if (typeof source === 'string') return compileText(source, context);
  if (Array.isArray(source)) {
    const items = source.map((item, index) => compileTemplate(item, childContext(context, index)));
    return async (scope) => (await evaluateAll(items, scope)).map((item) => item ?? null);
  }
  if (source === null || typeof source === 'number') checkLiteral(source, context);
  if (!isObject(source)) return () => Promise.resolve(source as Json);

  const keys = Object.keys(source);
  if (keys.some((key) => /^%.*%$/s.test(key)))
    context.file.report(context.path, "put the expression in quotes: '{% … %}'.");
  for (const key of keys) checkBraces(`{${key}}`, context);
  const fields = keys.map((key) => compileTemplate(source[key], childContext(context, key)));
  return async (scope) => {
    const values = await evaluateAll(fields, scope);
    return Object.fromEntries(
      keys.flatMap((key, index) => (values[index] === undefined ? [] : [[key, values[index]]])),
    );
  };
}

/** Reports a literal that YAML would silently change: an empty value, a leading zero or plus, or a huge number. */
function checkLiteral(value: number | null, { file, path }: CompileContext): void {
  const typed = file.sourceTextAt(path);
  if (typed === undefined) return;
  if (typed === '') file.report(path, `"${String(path.at(-1))}" has no value. Give it one, or write null.`);
  if (value === null) return;
  if (
    /^[-+]?0\d|^\+/.test(typed) ||
    !Number.isFinite(value) ||
    (/^-?\d+$/.test(typed) && !Number.isSafeInteger(value))
  ) {
    file.report(path, `${typed} would be sent as ${JSON.stringify(value)}. To keep it, put it in quotes.`);
  }
}

/**
 * Reports `{{ … }}` and `${…}`, the syntax of other tools, which would be sent as plain text. It counts as a mistake
 * only if it names one of the workflow's variables.
 */
function checkBraces(text: string, { file, path, names }: CompileContext): void {
  for (const [whole, body = '', root = ''] of text.matchAll(/(?:\$?\{\{|\$\{)\s*((\w+)\.[^{}]*)\}\}?/g)) {
    if (names.variables.has(root)) file.report(path, `an expression is written '{% ${body.trim()} %}'.`, whole);
  }
}

/** Compiles a value that, if it is text, must be exactly one expression. */
export function compileSingleExpression(source: unknown, context: CompileContext): Template {
  if (typeof source === 'string' && !/^\s*\{%((?!%\}).)*%\}\s*$/s.test(source)) {
    const example = source.includes('{%') ? '…' : source;
    context.file.report(context.path, `"${String(context.path.at(-1))}" must be one expression: '{% ${example} %}'.`);
  }
  return compileTemplate(source, context);
}

export function compileCondition(
  source: string | boolean,
  context: CompileContext,
): (scope: Scope) => Promise<boolean> {
  const template = compileSingleExpression(source, context);
  return async (scope) => isTruthy(await template(scope));
}

/** Follows JSONata's rule for truth, by which an empty string, list or object is false. */
function isTruthy(value: Json | undefined): boolean {
  if (Array.isArray(value)) return value.some(isTruthy);
  return isObject(value) ? Object.keys(value).length > 0 : Boolean(value);
}

async function evaluateAll(templates: Template[], scope: Scope): Promise<(Json | undefined)[]> {
  const values = [];
  for (const template of templates) values.push(await template(scope));
  return values;
}

function compileText(source: string, context: CompileContext): Template {
  const segments = splitAtExpressions(source);
  if (segments.at(-1)?.includes('{%'))
    context.file.report(context.path, 'an expression begins with {% and has no closing %}.');
  for (const segment of segments.filter((_, index) => index % 2 === 0)) checkBraces(segment, context);
  const templates = segments.map((segment, index) =>
    index % 2 === 1 ? compileExpression(segment, context) : () => Promise.resolve(segment),
  );
  if (segments.length === 3 && !segments[0]?.trim() && !segments[2]?.trim()) return templates[1] as Template;
  return async (scope) => (await evaluateAll(templates, scope)).map(asText).join('');
}

/**
 * Splits text so that the segments at odd indexes are expressions. The text after the last `%}` is kept from the
 * pattern, which would otherwise search to the end from every `{%` and take quadratic time.
 */
function splitAtExpressions(source: string): string[] {
  const end = source.includes('%}') ? source.lastIndexOf('%}') + 2 : 0;
  const segments = source.slice(0, end).split(/\{%(.*?)%\}/s);
  return segments.with(-1, `${segments.at(-1) ?? ''}${source.slice(end)}`);
}

export function asText(value: Json | undefined): string {
  return typeof value === 'object' ? JSON.stringify(value) : String(value ?? '');
}

function compileExpression(source: string, { file, path, names, reads, fileReads }: CompileContext): Template {
  let expression: Expression;
  try {
    expression = new Expression(source, names);
  } catch (error) {
    file.report(path, (error as Error).message, `{%${source.split('\n', 1).join()}`);
    return () => Promise.resolve(undefined);
  }
  reads?.push(...expression.paths);
  fileReads.push(...expression.paths);
  const evaluate = (scope: Scope): Promise<Json | undefined> =>
    expression.evaluate(scope).catch((error: unknown) => {
      const reason = `The expression {% ${source.trim()} %} failed: ${messageOf(error).slice(0, 500)}.`;
      const details = { code: 'expression_failed' };
      const deliberate = DELIBERATE_CODES.includes((error as { code?: unknown }).code);
      throw deliberate ? new TaskFailed(reason, details) : fault(reason, details);
    });
  // Replay must be deterministic, so an expression that reads the time or a random number runs as a recorded step.
  const recorded: Template = (scope) => scope.task.step(source.trim(), () => evaluate(scope));
  return Object.assign(expression.nondeterministic ? recorded : evaluate, { expression });
}
