/** The kinds of step, and the keys that each takes. */
import { CALL_KEYS } from './call-schema.js';
import type { StepSource } from './schema.js';
import type { CompileContext } from './template.js';

/**
 * Each kind of step, named by its key, with the other keys that it takes. A step that has several of these keys is of
 * the kind that comes first here.
 */
const KINDS = {
  capability: ['input', 'timeout', 'ackTimeout', 'retry', ...CALL_KEYS],
  find: ['input', 'timeout', 'ackTimeout', 'retry', ...CALL_KEYS],
  ask: ['timeout'],
  receive: ['timeout'],
  approval: ['scope', 'timeout'],
  sleep: [],
  fail: ['details'],
  parallel: [],
  forEach: ['steps', 'as', 'concurrency', 'output'],
  loop: ['steps', 'output'],
  steps: ['output'],
} satisfies Partial<Record<keyof StepSource, (keyof StepSource)[]>>;

export type Kind = keyof typeof KINDS;

export function kindOf(source: StepSource): Kind | undefined {
  return (Object.keys(KINDS) as Kind[]).find((kind) => source[kind] !== undefined);
}

/** Lists these steps and all the steps inside them. */
export function allSteps(steps: StepSource[] = []): StepSource[] {
  return steps.flatMap((step) => [step, ...allSteps(step.steps), ...allSteps(step.parallel)]);
}

export function checkKeys(source: StepSource, { file, path }: CompileContext): Kind | undefined {
  const kind = kindOf(source);
  if (!kind) {
    file.report(path, `this step does nothing. Give it one of: ${Object.keys(KINDS).join(', ')}.`);
    return undefined;
  }
  const allowed: string[] = ['id', 'if', kind, ...KINDS[kind]];
  for (const key of Object.keys(source).filter((each) => !allowed.includes(each))) {
    const advice = key in KINDS ? 'Give each a step of its own' : `It takes: ${allowed.join(', ')}`;
    file.report([...path, key], `a step with "${kind}" cannot have "${key}". ${advice}.`);
  }
  if (allowed.includes('steps') && !source.steps) file.report(path, `a step with "${kind}" needs "steps" beside it.`);
  return kind;
}
