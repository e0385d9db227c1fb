import type { ToolCallPart } from 'ai';
import type { TaskHandle } from '../agent/api/agent.js';
import { data, parts } from '../protocol/content.js';
import { isObject } from '../util/json.js';
import type { Approver } from './options.js';

/** Any other answer, even "yes, but only half", is a refusal whose words the model reads. */
const YES = /^(y|yes|yes,? please|ok|okay|approved?)[.!]*$/i;

/** Asks whether a call may run. Resolves to what the model is told if it may not. */
export async function refusalOf(
  task: TaskHandle,
  { toolName: tool, input }: ToolCallPart,
  approver: Approver,
): Promise<string | undefined> {
  const question = `Run ${tool} with this input?\n${JSON.stringify(input, null, 2)}`;
  const details = data({ tool, input });
  if (approver !== 'caller') {
    const { approved, comment } = await task.approval(parts(question, details), { key: tool, scope: approver.scope });
    return approved ? undefined : refusal(comment);
  }
  const answer = await task.ask(parts(`${question}\nAnswer yes, or say why not.`, details), { key: tool });
  const said = answer.text.trim();
  const chosen = isObject(answer.data) ? answer.data.approved : undefined;
  return (chosen === undefined ? YES.test(said) : chosen === true) ? undefined : refusal(said);
}

function refusal(words: string | undefined): string {
  return `This call was refused, and did not run.${words ? ` The answer was: ${words}` : ''}`;
}
