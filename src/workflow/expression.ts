/** One JSONata expression. It is compiled from the file alone, so nothing that arrives later is ever evaluated. */
import jsonata from 'jsonata';
import type { Json } from '../protocol/types.js';
import { CALLBACK_URL, callbackUrlIn } from './callback-urls.js';
import { checkExpression, rootPaths, variablesOf } from './expression-checks.js';
import type { Names, Scope } from './scope.js';

const TIMEOUT_MS = 5000;
const NONDETERMINISTIC_FUNCTIONS = ['now', 'millis', 'random', 'shuffle'];

export class Expression {
  /** Whether the expression reads the time or a random number. Deterministic replay then needs its value recorded. */
  readonly nondeterministic: boolean;
  /** The field names of each path that the expression reads from the workflow's values. */
  readonly paths: string[][];
  private readonly usesCallbacks: boolean;
  private readonly compiled: jsonata.Expression;

  /** Compiles the expression, and throws an error that says what is wrong if it is invalid. */
  constructor(
    readonly source: string,
    private readonly names: Names,
  ) {
    try {
      this.compiled = jsonata(source, { timeout: TIMEOUT_MS });
    } catch (cause) {
      if (cause instanceof RangeError) throw new Error('the expression nests too deeply. Split it up.', { cause });
      // Some mistakes crash the parser with a TypeError, whose message would not help the author.
      const detail = cause instanceof TypeError ? '' : `: ${messageOf(cause)}`;
      throw new Error(`the expression {% ${source.trim()} %} is not valid JSONata${detail}.`, { cause });
    }
    const tree = this.compiled.ast();
    checkExpression(tree, names);
    this.paths = [...rootPaths(tree, true)];
    const variables = variablesOf(tree);
    this.usesCallbacks = variables.includes(CALLBACK_URL);
    this.nondeterministic = variables.some((name) => NONDETERMINISTIC_FUNCTIONS.includes(name));
  }

  async evaluate(scope: Scope): Promise<Json | undefined> {
    const bindings = this.usesCallbacks ? { [CALLBACK_URL]: callbackUrlIn(scope, this.names) } : undefined;
    const json = JSON.stringify(await this.compiled.evaluate(scope.values, bindings)) as string | undefined;
    return json === undefined ? undefined : (JSON.parse(json.replace(ESCAPED_FUNCTION_KEY, '"$1')) as Json);
  }
}

/** JSONata treats any object with one of these keys as a function, and may run its `body`. */
const FUNCTION_KEY = /"(_jsonata_(?:lambda|function)":)/g;
const ESCAPED_FUNCTION_KEY = /"\\u0000(_jsonata_(?:lambda|function)":)/g;

/** Escapes the keys that would make JSONata run outside data as a function. `evaluate` restores them in its result. */
export function escapeFunctionKeys<T>(value: T): T {
  const json = JSON.stringify(value) as string | undefined;
  return json?.includes('"_jsonata_') ? (JSON.parse(json.replace(FUNCTION_KEY, '"\\u0000$1')) as T) : value;
}

/** Returns the message of what JSONata threw, which is a plain object and not an `Error`. */
export function messageOf(thrown: unknown): string {
  return String((thrown as Partial<Error>).message).replace(/\.$/, '');
}
