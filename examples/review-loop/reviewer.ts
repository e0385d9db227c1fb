import { defineAgent, defineSkill, type Agent } from 'baton-a2a';
import { review, type Reviewer } from './logic/review.js';
import { reviewRequest, verdict } from './logic/schemas.js';

/** Serves any judge. A payload that does not fit `input` is rejected before the judge sees it. */
export function reviewerAgent(judge: Reviewer): Agent {
  const skill = defineSkill({
    id: 'review_component',
    description: 'Judges an HTML component against acceptance criteria.',
    input: reviewRequest,
    output: verdict,
    async run(task) {
      await task.progress(`Reviewing ${task.input.component.name}`);
      return task.step('review', ({ signal }) => judge(task.input, signal));
    },
  });
  return defineAgent({
    name: 'reviewer',
    description: 'Reviews HTML components.',
    version: 1,
    onError: 'pause',
    skills: [skill],
  });
}

export default reviewerAgent(process.env.MODEL_URL ? (await import('./logic/model.js')).reviewer : review);
