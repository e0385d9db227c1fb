/**
 * What steps did to the outside world. Code is handed a result only once it is committed, so the first `returned` of a
 * step proves that it was recorded by then, and its token says which run of the body that was.
 */
import type { Findings } from './findings.js';
import type { Effect, Gap } from './history.js';
import { groupBy } from './reading.js';

/** `gaps` are those that ended after the task was sent. */
export function checkSteps(name: string, effects: Effect[], gaps: Gap[], findings: Findings): void {
  for (const [step, marks] of groupBy(effects, (effect) => effect.step)) {
    const about = `${name}, step ${step}`;
    const runs = marks.filter(({ kind }) => kind === 'began');
    const returns = marks.filter(({ kind }) => kind === 'returned');
    const [proof] = returns;
    const recorded = runs.find(({ token }) => token === proof?.token);
    if (proof) findings.count('steps recorded');
    findings.count('steps replayed', Math.max(returns.length - 1, 0));

    if (new Set(runs.map(({ key }) => key)).size > 1) findings.report('wrong key', `${about}: its key changed`);
    if (proof && !recorded) findings.report('wrong result', `${about}: no run of it gave ${proof.token}`);
    const other = returns.find(({ token }) => token !== proof?.token);
    if (other) findings.report('two results', `${about}: it gave ${proof?.token}, and then ${other.token}`);

    for (const [index, run] of runs.entries()) {
      const previous = runs[index - 1];
      if (proof && marks.indexOf(run) > marks.indexOf(proof)) {
        // Nothing can stop a process that lost its claim unawares from beginning the step that it was about to begin.
        const stale = run.process !== recorded?.process && cutOff(gaps, [run.process], proof.at);
        if (stale) findings.count('steps begun late by a process that had been cut off');
        else findings.report('recorded step ran again', `${about}: on ${run.process}, ${run.at - proof.at} ms later`);
      } else if (previous) {
        const interrupted = cutOff(gaps, [previous.process, run.process, undefined], run.at);
        if (interrupted) findings.count('steps run again after a fault in flight');
        else findings.report('needless re-run', `${about}: on ${previous.process}, then ${run.process}, with no fault`);
      }
    }
  }
}

/** No two steps, of any tasks, may have one idempotency key. */
export function checkKeys(effects: Effect[], findings: Findings): void {
  const runs = effects.filter(({ kind }) => kind === 'began');
  for (const [key, sharing] of groupBy(runs, (run) => run.key)) {
    const steps = new Set(sharing.map(({ task, step }) => `step ${step} of ${task}`));
    if (!key || steps.size > 1) findings.report('wrong key', `${[...steps].join(' and ')}: the key is ${key}`);
  }
}

function cutOff(gaps: Gap[], processes: (string | undefined)[], by: number): boolean {
  return gaps.some(({ process, from }) => processes.includes(process) && from <= by);
}
