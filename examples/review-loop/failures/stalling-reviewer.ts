/** A reviewer that stops in its second review until a line is typed, so that a kill lands mid-task every time. */
import { once } from 'node:events';
import { review } from '../logic/review.js';
import { reviewerAgent } from '../reviewer.js';

let reviews = 0;

export default reviewerAgent(async (request, signal) => {
  if (++reviews === 2) {
    console.log('Stalled. Press Enter to go on.');
    await once(process.stdin, 'data', { signal });
  }
  return review(request);
});
