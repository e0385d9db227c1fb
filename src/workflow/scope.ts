/** What a step's expressions can read: the names when the file is compiled, and their values when it runs. */
import type { TaskHandle } from '../agent/api/agent.js';
import { data, parts, type Content, type Contents } from '../protocol/content.js';
import type { Json } from '../protocol/types.js';

export interface Names {
  /** The variables in scope, such as `input`, `steps` and `item`. */
  variables: ReadonlySet<string>;
  /** The fields of `task` that may be read. */
  taskFields: readonly string[];
  /** The ids of the steps that may have a result by the time this one runs. */
  steps: ReadonlySet<string>;
  /** The ids of all the file's steps, to tell a step that is out of scope from one that does not exist. */
  allSteps: ReadonlySet<string>;
  /** The variables, and each `steps.ID`, that hold nothing from a worker. */
  fromCaller: ReadonlySet<string>;
  /** The name of the item of each `forEach` around the step, the innermost last. */
  items: readonly string[];
  /** How many `forEach` and `loop` steps are around the step. */
  depth: number;
  /** The signals that have a URL here, each with the `depth` of the item or round that it belongs to. */
  signals: ReadonlyMap<string, number>;
  /** All the file's `receive` steps. */
  receives: readonly { id: string | undefined; signal: string }[];
}

export interface Scope {
  task: TaskHandle;
  /** The task's own handle, and then that of each item and round that the step is in. */
  handles: readonly TaskHandle[];
  /** The object that every expression is evaluated against. */
  values: { input: Result; steps: Record<string, Result | undefined>; [variable: string]: unknown };
  /** What a step with no `input` sends. */
  defaultInput: Result;
  /** Set inside a `forEach`, whose items report no progress of their own. */
  quiet?: boolean;
  execution: ExecutionState;
}

/** What all the steps of one execution share. */
export interface ExecutionState {
  /** The expressions that it has warned of, so that one in a `forEach` does not warn for every item. */
  warned: Set<object>;
  /** Whether the task was accepted by a lower version of the file. */
  upgraded: boolean;
  /** Whether any worker has given a result, or a signal or a decision has come. Until then, all that the workflow has is from its caller. */
  workerAnswered: boolean;
}

/** A step's result. The result of a loop also says how many `rounds` it took, and a signal has `headers`. */
export type Result = Contents & { rounds?: number; headers?: Record<string, string> };

/** A compiled step. It resolves to undefined if it was skipped, or only slept. */
export type Step = (scope: Scope) => Promise<Result | undefined>;

export function resultOf(value: Json | undefined): Result {
  return typeof value === 'string' ? { text: value, data: undefined, files: [] } : { text: '', data: value, files: [] };
}

/** Returns a result as one value: its data, or else its text. */
export function valueOf(result: Result | undefined): Json {
  return result === undefined ? null : result.data === undefined ? result.text : result.data;
}

export function contentOf({ text, data: value, files }: Result): Content {
  const rest = [...(value === undefined ? [] : [data(value)]), ...files];
  return parts(...(text !== '' || rest.length === 0 ? [text] : []), ...rest);
}
