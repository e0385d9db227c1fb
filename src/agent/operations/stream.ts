import type { StepContext, StepOptions } from '../api/task.js';
import { checkStep, step } from './step.js';
import type { Scope } from './support/scope.js';

type TextSource = (step: StepContext) => AsyncIterable<string> | Promise<AsyncIterable<string>>;

/** `task.stream`: a step that emits each chunk of text from a source, and returns all the text. */
export function stream(scope: Scope, name: string, source: TextSource, options?: StepOptions): Promise<string> {
  checkStep(name, source);
  return step(scope, name, (context) => emitAll(source, context), options, source);
}

async function emitAll(source: TextSource, context: StepContext): Promise<string> {
  let whole = '';
  for await (const text of await source(context)) {
    await context.emit(text);
    whole += text;
  }
  return whole;
}
