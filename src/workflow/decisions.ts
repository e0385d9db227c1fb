/** A denied approval is a result, not a failure. A file that ignores it would go on as if it had been approved. */
import type { StepSource } from './schema.js';
import type { Path, YamlFile } from './yaml-file.js';

/** Reports each approval that other steps follow, and whose result no expression reads. */
export function checkDecisionsAreRead(fileSteps: StepSource[], fileReads: string[][], file: YamlFile): void {
  const readIds = new Set(fileReads.flatMap(([root, id]) => (root === 'steps' ? (id ?? []) : [])));

  function check(step: StepSource, path: Path, followed: boolean): void {
    // The result of a step holds those of the steps inside it.
    if (step.id !== undefined && readIds.has(step.id)) followed = false;
    if (step.approval !== undefined && followed) {
      const { id = 'ID' } = step;
      const decision = `steps.${/^\w+$/.test(id) ? id : `\`${id}\``}.data.approved`;
      const advice = `${step.id === undefined ? 'Give the step an id, and put' : 'Put'} if: '{% ${decision} %}'`;
      file.report([...path, 'approval'], `a denial here would change nothing. ${advice} on the steps that need it.`);
    }
    step.parallel?.forEach((branch, index) => check(branch, [...path, 'parallel', index], followed));
    checkInOrder(step.steps ?? [], path, followed);
  }

  function checkInOrder(steps: StepSource[], path: Path, followed: boolean): void {
    steps.forEach((step, index) => check(step, [...path, 'steps', index], followed || index < steps.length - 1));
  }

  checkInOrder(fileSteps, [], false);
}
