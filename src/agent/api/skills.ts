/** Chooses the code that serves a request, and checks its input and output against the skill's schemas. */
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { readParts, toParts, type Content } from '../../protocol/content.js';
import type { Message, SendMessageRequest } from '../../protocol/types.js';
import type { TaskHandle } from './agent.js';
import { hasRun, UNLISTED, type Agent, type LenientAgent, type Skill } from './define.js';
import { TaskRejected } from './outcomes.js';

const MAX_ISSUES = 20;

type Request = Pick<SendMessageRequest, 'metadata'> & { message: Pick<Message, 'metadata'> };
type Run = (task: TaskHandle) => unknown;

export function requestedSkill({ message, metadata }: Request): string | undefined {
  const skill = message.metadata?.skill ?? metadata?.skill;
  return typeof skill === 'string' && skill !== '' ? skill : undefined;
}

/** A card must list a skill, so an agent that names none has one that stands for all it does. */
export function skillsOf({ name, description, skills, card }: Agent): Skill[] {
  return skills?.length ? skills : (card?.skills ?? [{ id: name, description }]);
}

/** Which skill a request is for. */
export interface SkillChoice {
  /** The id that the caller named, if any. */
  requested: string | undefined;
  /** Undefined if the agent has no skill of that id, or if the request is for the agent as a whole. */
  skill: Skill | undefined;
}

/** Chooses the skill that a request names or, for an agent with no `run` of its own, the only skill that has one. */
export function chooseSkill(agent: Agent, request: Request): SkillChoice {
  const requested = requestedSkill(request);
  if (requested !== undefined) return { requested, skill: findSkill(agent, requested) };
  const runnable = agent.run ? [] : (agent.skills?.filter(hasRun) ?? []);
  return { requested, skill: runnable.length === 1 ? runnable[0] : undefined };
}

function findSkill(agent: LenientAgent, id: string): Skill | undefined {
  const listed = skillsOf(agent).find((skill) => skill.id === id);
  return listed ?? (agent[UNLISTED]?.skills ? { id, description: agent.description, inputModes: ['*/*'] } : undefined);
}

/** Finds the function that does a task's work, if the agent has one for the request. */
export function findRun(agent: Agent, { requested, skill }: SkillChoice): Run | undefined {
  return requested !== undefined && !skill ? undefined : (skill?.run?.bind(skill) ?? agent.run?.bind(agent));
}

/** Like `findRun`, but throws `TaskRejected` if there is no such function. */
export function chooseRun(agent: Agent, choice: SkillChoice): Run {
  const run = findRun(agent, choice);
  if (run) return run;

  const { requested, skill } = choice;
  const skills = skillsOf(agent).map(({ id }) => id);
  const choices = `Its skills are: ${skills.join(', ')}.`;
  if (requested !== undefined && !skill) {
    const name = JSON.stringify(requested.slice(0, 100));
    throw new TaskRejected(`This agent has no skill ${name}. ${choices}`, { code: 'unknown_skill', skills });
  }
  if (skill || !agent.skills?.some(hasRun)) {
    throw new TaskRejected('This agent has no answer to that request.', { code: 'not_understood' });
  }
  throw new TaskRejected(`Name a skill in metadata.skill. ${choices}`, { code: 'skill_required', skills });
}

export async function checkInput(schema: StandardSchemaV1, value: unknown): Promise<unknown> {
  const result = await schema['~standard'].validate(value);
  if (!result.issues) return result.value;
  const issues = describe(result.issues);
  throw new TaskRejected(`The data is not valid. ${inWords(issues)}`, { code: 'invalid_input', issues });
}

/** Output that does not fit is the agent's own fault, so it is an ordinary error and no rejection. */
export async function checkOutput(
  schema: StandardSchemaV1,
  content: Content | undefined,
): Promise<Content | undefined> {
  const chosenParts = typeof content === 'object' && content !== null && 'baton.parts' in content;
  const result = await schema['~standard'].validate(chosenParts ? readParts(toParts(content)).data : content);
  if (!result.issues) return chosenParts ? content : (result.value as Content | undefined);
  throw new Error(`What the skill returned does not fit its output schema. ${inWords(describe(result.issues))}`);
}

function describe(issues: readonly StandardSchemaV1.Issue[]): { path: string; message: string }[] {
  return issues.slice(0, MAX_ISSUES).map(({ path = [], message }) => ({
    path: ['data', ...path.map((segment) => String(typeof segment === 'object' ? segment.key : segment))].join('.'),
    message,
  }));
}

function inWords(issues: { path: string; message: string }[]): string {
  return issues.map(({ path, message }) => `${path}: ${message}`).join('; ');
}
