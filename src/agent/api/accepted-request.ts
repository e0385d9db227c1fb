/**
 * A task keeps the skill and the checked input that it was accepted with, so that a later change to the agent's skills
 * or schemas does not reject it. Nothing is stored for a request that will be rejected.
 */
import { isDeepStrictEqual } from 'node:util';
import type { Json, Message } from '../../protocol/types.js';
import type { AcceptedEntry } from '../../store/entries.js';
import { unlessAborted } from '../../util/abort.js';
import { throughJson } from '../../util/json.js';
import type { Agent, Skill } from './define.js';
import { received } from './received.js';
import { findRun, requestedSkill, skillsOf, type SkillChoice } from './skills.js';

/** An asynchronous schema that takes longer is left to the task, so that it does not hold up the caller's request. */
const MAX_CHECK_MS = 1000;

type Stored = Pick<AcceptedEntry, 'skill' | 'input'>;

/** What a new task's first entry keeps. It is a promise only if the skill has an `input` schema. */
export function toStore(agent: Agent, choice: SkillChoice, message: Message): Stored | Promise<Stored> {
  const { skill } = choice;
  if (!findRun(agent, choice)) return {};
  if (!skill) return agent.version === undefined ? {} : { skill: null };
  // The task checks the input again if this check throws, and reports the error then.
  return skill.input ? withCheckedInput(skill, message).catch(() => ({})) : { skill: skill.id };
}

/** The choice that a task was accepted with, if that was stored and the agent still has the skill. */
export function storedChoice(agent: Agent, accepted: AcceptedEntry): SkillChoice | undefined {
  const { skill: id } = accepted;
  if (id === undefined) return undefined;
  if (id === null) return agent.run && { requested: undefined, skill: undefined };
  // The skill that stood for a whole agent leaves the card when the agent is given skills.
  const skill = [...skillsOf(agent), ...skillsOf({ ...agent, skills: [] })].find((each) => each.id === id);
  return skill && { requested: requestedSkill(accepted), skill };
}

async function withCheckedInput({ id, input }: Skill, message: Message): Promise<Stored> {
  const { data } = received(message);
  // The schema may change the data in place.
  const sent = JSON.stringify(data);
  const checking = input?.['~standard'].validate(data);
  const result = await (checking instanceof Promise
    ? unlessAborted(checking, AbortSignal.timeout(MAX_CHECK_MS))
    : checking);
  if (!result || result.issues) return {};
  const value = asJson(result.value);
  if (!value) return { skill: id, input: 'not-json' };
  return JSON.stringify(value.value) === sent ? { skill: id } : { skill: id, input: value };
}

function asJson(value: unknown): { value?: Json } | undefined {
  try {
    const copy = throughJson(value) as Json;
    return isDeepStrictEqual(copy, value) ? { value: copy } : undefined;
  } catch {
    return undefined;
  }
}
