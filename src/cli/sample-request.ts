import type { Agent, Skill } from '../agent/api/define.js';
import type { Json, Message, Part } from '../protocol/types.js';
import { newId } from '../util/ids.js';

/** Returns a curl command, quoted for a POSIX shell, that sends the agent the first example on its card. */
export function sampleRequest(agent: Agent, url: string): string {
  const skills: Skill[] = agent.skills ?? agent.card?.skills ?? [];
  const skill = skills.find(({ examples }) => examples?.length) ?? skills.find(({ input }) => !input) ?? skills[0];
  const message: Message = { messageId: newId(), role: 'ROLE_USER', parts: [samplePart(skill)] };
  if (skill && 'run' in skill) message.metadata = { skill: skill.id };

  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'SendMessage', params: { message } });
  return `curl ${quote(url)} -H 'A2A-Version: 1.0' -H 'Content-Type: application/json' \\\n    -d ${quote(body)}`;
}

/** A skill with an input schema reads data, so its example is sent as data if it is JSON. */
function samplePart(skill: Skill | undefined): Part {
  const text = skill?.examples?.[0] ?? 'Hello';
  try {
    return skill?.input ? { data: JSON.parse(text) as Json } : { text };
  } catch {
    return { text };
  }
}

function quote(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}
