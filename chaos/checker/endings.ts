/** Whether a task ended as it had reason to. */
import { isDeepStrictEqual } from 'node:util';
import type { Findings } from './findings.js';
import type { Effect, Errand, Gap, Task } from './history.js';
import { answerTo, failureCode, isFinal, orderOf, resultOf, stateOf, textOf } from './reading.js';

const FATAL_LOSSES = 5;

/** A task, with all that bears on it. */
export interface Case {
  name: string;
  task: Task;
  /** Of the task, or of the workflow that called it. */
  errand: Errand;
  /** Of a workflow: its calls' tasks, by the id of the step. */
  called: Map<string, Task | undefined>;
  /** Of a task that a workflow called. */
  workflow: Task | undefined;
  effects: Effect[];
  /** Those that ended after the errand began. */
  gaps: Gap[];
}

export function checkEnding(subject: Case, findings: Findings): void {
  const { name, task, errand, called, workflow } = subject;
  const state = stateOf(task.status);
  if (!isFinal(task.status)) return findings.report('stuck', `${name}: it is still ${state}`);
  const wanted = workflow ? stateOf(workflow.status) !== 'COMPLETED' : errand.cancel === 'sent';
  // A workflow's call may end before the cancel reaches it. A caller would be told that it came too late.
  if (wanted && !workflow && state !== 'CANCELED') {
    return findings.report('wrong ending', `${name}: its cancel was accepted, and it ended as ${state}`);
  }
  if (state === 'COMPLETED') return checkResult(subject, findings);

  const code = failureCode(task);
  const callFailed = [...called.values()].some((each) => each && stateOf(each.status) === 'FAILED');
  if (state === 'CANCELED' && wanted) findings.count('tasks cancelled');
  else if (code === 'crash_loop' && lossesAtEnd(subject) >= FATAL_LOSSES) findings.count('tasks failed as crash_loop');
  else if (code === 'step_failed' && callFailed) findings.count('workflows failed by a crash_loop');
  else findings.report('wrong ending', `${name}: ${JSON.stringify(task.status)}`);
}

/** The most claims that the task can have lost since its last recorded step began. */
function lossesAtEnd({ task, errand, effects, gaps }: Case): number {
  const last = effects.findLast(({ kind }) => kind === 'returned');
  const since = effects.find(({ token }) => token === last?.token)?.at ?? errand.sentAt;
  const endedAt = Date.parse(task.status.timestamp);
  // A freeze that costs a claim is followed by a lapse or a kill, and must not count twice.
  return gaps.filter(({ kind, from, to }) => kind !== 'freeze' && to >= since && from <= endedAt).length;
}

function checkResult({ name, task, called, effects }: Case, findings: Findings): void {
  const { label, plan = [], parts } = orderOf(task);
  const expected: Record<string, unknown> = {};
  for (const [id, each] of called) expected[id] = (each && resultOf(each)) ?? 'a result of its call';

  for (const [step, operation] of plan.entries()) {
    const token = effects.find((effect) => effect.kind === 'returned' && effect.step === step)?.token;
    if (operation.kind === 'ask') {
      expected[step] = answerTo(label, `question ${step}`);
      findings.count('questions answered');
    } else if (operation.kind === 'sleep') {
      expected[step] = 'slept';
      findings.count('sleeps');
    } else {
      expected[step] = token ?? 'a token of this step';
    }
    if (operation.kind !== 'stream') continue;
    const text = Array.from({ length: operation.chunks }, (_, number) => `${step}/${token}/${number};`).join('');
    if (task.artifacts?.some((artifact) => textOf(artifact) === text)) findings.count('artifacts streamed');
    else findings.report('wrong result', `${name}: no artifact holds just the text of the recorded step ${step}`);
  }

  findings.count(parts ? 'workflows completed' : 'tasks completed');
  if (isDeepStrictEqual(resultOf(task), expected)) return;
  findings.report('wrong result', `${name}: ${JSON.stringify(resultOf(task))}, not ${JSON.stringify(expected)}`);
}
