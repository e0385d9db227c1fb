import { defineAgent, defineSkill, TaskFailed, type Agent, type TaskHandle } from 'baton-a2a';
import { build, check, evidence, plan, type Builder } from './logic/build.js';
import { buildRequest, buildResult, type BuildRequest, type Component } from './logic/schemas.js';

/** Serves any planner and builder. Each is a step, so a slow or costly one is not repeated after a crash. */
export function builderAgent(builder: Builder): Agent {
  const skill = defineSkill({
    id: 'build_component',
    description: 'Builds an HTML component from a specification, or revises one after a critique.',
    input: buildRequest,
    output: buildResult,
    run: (task) => work(task, builder),
  });
  return defineAgent({
    name: 'builder',
    description: 'Builds HTML components.',
    version: 1,
    onError: 'pause',
    skills: [skill],
  });
}

export async function work(
  task: TaskHandle<BuildRequest>,
  builder: Builder,
): Promise<{ component: Component; evidence: string }> {
  const { input } = task;
  const planned = await task.step('plan', ({ signal }) => builder.plan(input, signal));
  await task.progress(`${input.revise ? 'Revising' : 'Building'} ${input.specification.name}`);
  const component = await task.step('build', ({ signal }) => builder.build(input, planned, signal));
  const missing = check(component, input.specification);
  if (missing.length > 0) {
    throw new TaskFailed(`The component lacks ${missing.join(', ')}.`, { code: 'self_check_failed', missing });
  }
  return { component, evidence: evidence(planned, input.specification) };
}

export default builderAgent(process.env.MODEL_URL ? (await import('./logic/model.js')).builder : { plan, build });
