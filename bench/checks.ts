/** What a right answer is. It shares no code with either server, so that it cannot share a fault. */
import type { Artifact, StreamResponse, Task, TaskState } from '../src/index.js';

/** Returns the task's id. */
export function checkStream(events: StreamResponse[], chunks: number): string {
  const [first] = events;
  if (!first || !('task' in first)) throw new Error('The stream does not open with its task.');
  let text = textOf(first.task.artifacts);
  let { state } = first.task.status;
  for (const event of events) {
    if ('statusUpdate' in event) state = event.statusUpdate.status.state;
    if ('artifactUpdate' in event) {
      const { artifact, append } = event.artifactUpdate;
      text = (append ? text : '') + textOf([artifact]);
    }
  }
  checkWords('The stream', state, text, chunks);
  return first.task.id;
}

export function checkStored(task: Task, chunks: number): void {
  checkWords('The stored task', task.status.state, textOf(task.artifacts), chunks);
}

export function checkUnderWay({ status: { state } }: Task): void {
  if (state !== 'TASK_STATE_SUBMITTED' && state !== 'TASK_STATE_WORKING') {
    throw new Error(`A task that should sleep is in ${state}.`);
  }
}

function checkWords(subject: string, state: TaskState, text: string, chunks: number): void {
  if (state !== 'TASK_STATE_COMPLETED') throw new Error(`${subject} ends in ${state}.`);
  const expected = Array.from({ length: chunks }, (_, index) => `word${index} `).join('');
  if (text !== expected) throw new Error(`${subject} does not hold the ${chunks} chunks, once each and in order.`);
}

function textOf(artifacts: Artifact[] = []): string {
  return artifacts.flatMap(({ parts }) => parts.map((part) => part.text)).join('');
}
