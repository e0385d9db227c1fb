/** Finds the mistakes in an expression's syntax tree when the file is loaded, such as a name that is not in scope. */
import type { ExprNode } from 'jsonata';
import { CALLBACK_URL, checkCallbackUrls } from './callback-urls.js';
import { JSONATA_FUNCTIONS } from './jsonata-functions.js';
import type { Names } from './scope.js';
import { suggest } from './suggest.js';

/** The fields that `task` has in the expressions of `contextId` and `metadata`. */
export const REQUEST_FIELDS = ['contextId', 'metadata', 'caller'];

const RESULT_FIELDS = ['text', 'data', 'files', 'rounds'];

/** Throws an error that describes the first mistake. */
export function checkExpression(tree: ExprNode, names: Names): void {
  const variables = variablesOf(tree);
  if (variables.includes('eval')) throw new Error('$eval is not allowed: it would run data as an expression.');
  const nodes = [...nodesOf(tree)];
  const bound = nodes.flatMap(boundBy);
  checkVariables(variables, bound, names);
  if (!bound.includes(CALLBACK_URL)) checkCallbackUrls(nodes, names);
  for (const path of rootPaths(tree, true)) checkPath(path, names);
}

/** Returns each `$name` that the expression uses, without its `$`. Functions are among them. */
export function variablesOf(tree: ExprNode): string[] {
  return [...nodesOf(tree)].flatMap((node) => (node.type === 'variable' ? String(node.value) : []));
}

function childrenOf(node: object): object[] {
  // `ancestor` and `slot` point back up the tree.
  const entries = Object.entries(node).filter(([key]) => key !== 'ancestor' && key !== 'slot');
  return entries.flatMap(([, child]: [string, unknown]) => (typeof child === 'object' && child ? [child] : []));
}

function* nodesOf(node: object): Iterable<ExprNode> {
  yield node as ExprNode;
  for (const child of childrenOf(node)) yield* nodesOf(child);
}

/**
 * Yields the field names of each path that starts at the expression's root. A path inside a filter or a mapping is
 * relative to some data, so it is skipped.
 */
export function* rootPaths(node: object, atRoot: boolean): Iterable<string[]> {
  const { type, steps = [] } = node as { type?: string; steps?: ExprNode[] };
  const [first] = steps;
  if (type === 'path' && first) {
    const rooted = first.type === 'variable' && (first.value === '$' || (first.value === '' && atRoot));
    const path = rooted ? steps.slice(1) : atRoot ? steps : [];
    const end = path.findIndex((step) => step.type !== 'name');
    yield path.slice(0, end < 0 ? undefined : end).map((step) => String(step.value));
  }
  const inner = new Set(['stages', 'predicate', 'group', 'steps'].map((key) => Reflect.get(node, key) as unknown));
  for (const child of childrenOf(node)) yield* rootPaths(child, atRoot && type !== 'transform' && !inner.has(child));
}

function checkVariables(used: string[], bound: string[], names: Names): void {
  const known = new Set([...JSONATA_FUNCTIONS, CALLBACK_URL, ...bound]);
  const unknown = used.find((name) => name !== '' && name !== '$' && !known.has(name));
  if (unknown === undefined) return;
  const hint = names.variables.has(unknown)
    ? `Write "${unknown}", with no $.`
    : suggest(
        `$${unknown}`,
        Array.from(known, (name) => `$${name}`),
      );
  throw new Error(`the expression uses $${unknown}, which is not defined. ${hint}`);
}

/** Returns the variables that a node defines: with `:=`, as a function's parameters, or with `@` and `#`. */
function boundBy(node: object): string[] {
  const { type, value, lhs, arguments: parameters = [], focus, index } = node as Binding;
  if (type === 'bind') return [String(lhs?.value)];
  if (type === 'lambda') return parameters.map((parameter) => String(parameter.value));
  return [type === 'index' ? value : index, focus].filter((name) => typeof name === 'string');
}

interface Binding {
  type?: string;
  value?: unknown;
  lhs?: ExprNode;
  arguments?: ExprNode[];
  focus?: unknown;
  index?: unknown;
}

function checkTaskField(field: string, { taskFields }: Names): void {
  if (taskFields.includes(field)) return;
  if (field === 'version')
    throw new Error('the expression reads task.version, but the file has no "version". Give it one.');
  if (REQUEST_FIELDS.includes(field))
    throw new Error(`task.${field} can be read only in the "contextId" or "metadata" of a worker or a step.`);
  if (taskFields.length > 0)
    throw new Error(`task has ${taskFields.join(', ')}, but no "${field}". The request is in "input".`);
}

function checkPath([root, ...rest]: string[], names: Names): void {
  const { variables, steps, allSteps, items, receives } = names;
  if (root === undefined) return;
  if (root === 'task' && !items.includes(root) && rest[0] !== undefined) checkTaskField(rest[0], names);
  if (!variables.has(root)) {
    const hint = steps.has(root) ? `Did you mean "steps.${root}"?` : suggest(root, variables);
    throw new Error(`the expression reads "${root}", which is not known here. ${hint}`);
  }
  const id = root === 'steps' ? rest.shift() : undefined;
  if (id !== undefined && !steps.has(id)) {
    const dashed = [...steps].find((step) => step.startsWith(`${id}-`));
    if (dashed) throw new Error(`in an expression a dash subtracts. Write steps.\`${dashed}\`.`);
    throw new Error(
      allSteps.has(id)
        ? `the step "${id}" has no result here: it runs later, in parallel, or inside a forEach.`
        : `there is no step "${id}". ${suggest(id, steps)}`,
    );
  }
  const [field] = rest;
  if (field === 'headers' && id !== undefined && receives.some((step) => step.id === id)) return;
  if ((root === 'input' || id !== undefined) && field !== undefined && !RESULT_FIELDS.includes(field)) {
    const owner = id === undefined ? root : `steps.${id}`;
    throw new Error(`${owner} has text, data and files, but no "${field}". Did you mean "${owner}.data.${field}"?`);
  }
}
