/** One JSONata expression. It is compiled from the file alone, so nothing that arrives later is ever evaluated. */
import jsonata, { type ExprNode } from 'jsonata';
import type { Json } from '../protocol/types.js';
import { FUNCTIONS } from './functions.js';
import type { Names } from './scope.js';
import { suggest } from './suggest.js';

const TIME_LIMIT = 5000;
const RESULT_FIELDS = ['text', 'data', 'files', 'rounds'];
const UNSTEADY = ['now', 'millis', 'random', 'shuffle'];

export class Expression {
  /** Whether it may give another value on replay. */
  readonly unsteady: boolean;
  private readonly compiled: jsonata.Expression;

  /** Throws an error that says what is wrong with it. */
  constructor(source: string, names: Names) {
    try {
      this.compiled = jsonata(source, { timeout: TIME_LIMIT });
    } catch (cause) {
      if (cause instanceof RangeError) throw new Error('the expression nests too deeply. Split it up.', { cause });
      // On some mistakes the parser itself trips, and its words would not help.
      const detail = cause instanceof TypeError ? '' : `: ${messageOf(cause)}`;
      throw new Error(`the expression {% ${source.trim()} %} is not valid JSONata${detail}.`, { cause });
    }
    const tree = this.compiled.ast();
    const variables = [...nodesOf(tree)].flatMap((node) => (node.type === 'variable' ? String(node.value) : []));
    if (variables.includes('eval')) throw new Error('$eval is not allowed: it would run data as an expression.');
    checkVariables(variables, tree, names);
    this.unsteady = variables.some((name) => UNSTEADY.includes(name));
    for (const path of rootPaths(tree, true)) checkPath(path, names);
  }

  async evaluate(values: object): Promise<Json | undefined> {
    const json = JSON.stringify(await this.compiled.evaluate(values)) as string | undefined;
    return json === undefined ? undefined : (JSON.parse(json.replace(DISARMED, '"$1')) as Json);
  }
}

/** JSONata takes any object with one of these keys for a function, and may run its `body`. */
const ARMED = /"(_jsonata_(?:lambda|function)":)/g;
const DISARMED = /"\\u0000(_jsonata_(?:lambda|function)":)/g;

/** Makes outside data safe to evaluate over. `evaluate` undoes it. */
export function disarm<T>(value: T): T {
  const json = JSON.stringify(value) as string | undefined;
  return json?.includes('"_jsonata_') ? (JSON.parse(json.replace(ARMED, '"\\u0000$1')) as T) : value;
}

/** JSONata throws plain objects. */
export function messageOf(thrown: unknown): string {
  return String((thrown as Partial<Error>).message).replace(/\.$/, '');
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

/** The names along each path that starts at the root, and not inside some data. */
function* rootPaths(node: object, atRoot: boolean): Iterable<string[]> {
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

function checkVariables(used: string[], tree: ExprNode, names: Names): void {
  const known = new Set([...FUNCTIONS, ...[...nodesOf(tree)].flatMap(boundBy)]);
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

/** The variables that a node defines, by `:=`, as a function's parameters, or by `@` and `#`. */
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

function checkPath([root, ...rest]: string[], { variables, steps, allSteps }: Names): void {
  if (root === undefined) return;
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
  if ((root === 'input' || id !== undefined) && field !== undefined && !RESULT_FIELDS.includes(field)) {
    const owner = id === undefined ? root : `steps.${id}`;
    throw new Error(`${owner} has text, data and files, but no "${field}". Did you mean "${owner}.data.${field}"?`);
  }
}
