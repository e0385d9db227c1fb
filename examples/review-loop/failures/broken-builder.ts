/** A builder with no output schema, which calls its HTML `markup`. */
import { defineAgent, defineSkill } from 'baton-a2a';
import { work } from '../builder.js';
import { build, plan } from '../logic/build.js';
import { buildRequest } from '../logic/schemas.js';

const skill = defineSkill({
  id: 'build_component',
  description: 'Builds a component of the wrong shape.',
  input: buildRequest,
  async run(task) {
    const { component, evidence } = await work(task, { plan, build });
    return { component: { name: component.name, markup: component.html }, evidence };
  },
});

export default defineAgent({ name: 'builder', description: 'Breaks the schema.', version: 1, skills: [skill] });
