import type { AgentExecutor } from '@a2a-js/sdk/server';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { toMilliseconds } from '../../util/duration.js';
import { SetupError } from '../../util/setup-error.js';
import type { Agent, Skill } from './agent.js';
import { scheduleProblem, type Schedule } from './schedule.js';

export type { Agent, Skill };

export const AGENT_NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._-]{0,99}$/u;

/** Lists the agents that an agent calls in this process. After a restart, their tasks resume before it calls again. */
export const LOCAL_CALLEES = Symbol('local callees');
export interface Orchestrator extends Agent {
  [LOCAL_CALLEES]?: Agent[];
}

/** Marks an agent that may take more than its card lists, and so decides for itself. Every copy of this package knows it. */
export const UNLISTED = Symbol.for('baton-a2a.unlisted');
export interface LenientAgent extends Agent {
  [UNLISTED]?: { skills: boolean; mediaTypes: boolean };
}

/** Marks an agent whose tasks an executor of the official SDK runs. Every copy of this package knows the mark. */
export const EXECUTOR = Symbol.for('baton-a2a.executor');
export interface HostedExecutor {
  executor: AgentExecutor;
  rerun: boolean;
}
export interface ExecutorAgent extends Agent {
  [EXECUTOR]?: HostedExecutor;
}

/**
 * Defines an agent. It returns its argument, and throws if the definition is not valid.
 *
 * @example
 * ```ts
 * export default defineAgent({
 *   name: 'greeter',
 *   description: 'Greets you by name.',
 *   async run(task) {
 *     const answer = await task.ask('What is your name?');
 *     return `Hello, ${answer.text}!`;
 *   },
 * });
 * ```
 */
export function defineAgent(agent: Agent): Agent {
  checkAgent(agent);
  return agent;
}

/**
 * Defines a skill, for an agent's `skills`. `task.input` gets its type from the `input` schema. It throws if the
 * definition is not valid.
 *
 * @example
 * ```ts
 * const add = defineSkill({
 *   id: 'add',
 *   description: 'Adds two numbers.',
 *   input: z.object({ a: z.number(), b: z.number() }),
 *   run: ({ input }) => ({ sum: input.a + input.b }),
 * });
 * ```
 */
export function defineSkill<Input = unknown>(skill: Skill<Input>): Skill<Input> {
  checkSkill(skill);
  return skill;
}

export function hasRun(owner: { run?: unknown }): boolean {
  return owner.run !== undefined;
}

/** Throws a `SetupError` unless the value is a valid agent. A definition may be JavaScript that no compiler checked. */
export function checkAgent(value: unknown): asserts value is Agent {
  const agent = (value ?? {}) as Partial<Agent>;
  ensure(isText(agent.name), 'An agent needs a name: defineAgent({ name, description, run }).');
  const where = `The agent ${JSON.stringify(agent.name)}`;
  ensure(
    AGENT_NAME.test(agent.name),
    `${where} needs a name that fits in a URL: up to 100 letters, digits, spaces, dots, dashes and underscores.`,
  );
  ensure(isText(agent.description), `${where} needs a description.`);
  ensure(
    isOptionalFunction(agent, 'run') && isOptionalFunction(agent, 'reply'),
    `${where}: run and reply must be functions.`,
  );
  const { version, onError, perContext = 'parallel', followUps = false } = agent as Record<string, unknown>;
  ensure(
    version === undefined || (Number.isSafeInteger(version) && (version as number) > 0),
    `${where}: version must be a whole number from 1 up. The card's version, such as "1.2.0", goes in card.version.`,
  );
  ensure(
    onError === undefined || onError === 'fail' || onError === 'pause',
    `${where}: onError must be 'fail' or 'pause'.`,
  );
  ensure(
    onError !== 'pause' || !(EXECUTOR in agent),
    `${where} cannot pause on an error, because an executor cannot be replayed. Retry its failed tasks instead.`,
  );
  ensure(
    perContext === 'parallel' || perContext === 'queue' || perContext === 'interrupt',
    `${where}: perContext must be 'parallel', 'queue' or 'interrupt'.`,
  );
  ensure(typeof followUps === 'boolean', `${where}: followUps must be true or false.`);
  ensure(!followUps || !(EXECUTOR in agent), `${where} cannot take follow-ups, because an executor cannot read them.`);

  const skills = agent.skills ?? [];
  ensure(Array.isArray(skills), `${where}: skills must be an array.`);
  const ids = new Set<string>();
  for (const skill of skills) {
    checkSkill(skill);
    ensure(!ids.has(skill.id), `${where} has two skills with the id "${skill.id}". Rename one.`);
    ids.add(skill.id);
  }
  ensure(
    hasRun(agent) || agent.reply !== undefined || skills.some(hasRun) || EXECUTOR in agent,
    `${where} does nothing. Give it a run or reply function, or a skill with a run.`,
  );
  if (agent.schedules !== undefined) checkSchedules(agent as Agent, where);
}

function checkSchedules(agent: Agent, where: string): void {
  ensure(Array.isArray(agent.schedules), `${where}: schedules must be an array.`);
  const ids = new Set<string>();
  for (const [index, schedule] of agent.schedules.entries()) {
    const name = JSON.stringify((schedule as Partial<Schedule> | null)?.id ?? index + 1);
    const problem = scheduleProblem(schedule) ?? unservedProblem(agent, schedule);
    ensure(problem === undefined, `${where}, schedule ${name}: ${String(problem)}.`);
    ensure(!ids.has(schedule.id), `${where} has two schedules with the id ${name}. Rename one.`);
    ids.add(schedule.id);
  }
}

/** Says why the agent would reject every task of a schedule, if it would. */
function unservedProblem(agent: Agent, { skill: id }: Schedule): string | undefined {
  if (EXECUTOR in agent) return undefined;
  const skills = agent.skills ?? [];
  const skill = skills.find((each) => each.id === id);
  if (id !== undefined && !skill) return `the agent has no skill ${JSON.stringify(id)}`;
  const runnable = (skill ? [skill] : skills).filter(hasRun).map((each) => each.id);
  if (hasRun(agent) || runnable.length === 1) return undefined;
  return runnable.length > 1 ? `it needs a skill, one of: ${runnable.join(', ')}` : 'its tasks need a run function';
}

function checkSkill(value: unknown): void {
  const skill = (value ?? {}) as Partial<Skill>;
  ensure(isText(skill.id), 'A skill needs an id: { id, description }.');
  const where = `The skill ${JSON.stringify(skill.id)}`;
  ensure(isText(skill.description), `${where} needs a description.`);
  ensure(isOptionalFunction(skill, 'run'), `${where}: run must be a function.`);
  for (const key of ['input', 'output'] as const) {
    const schema = skill[key] as Partial<StandardSchemaV1> | null | undefined;
    ensure(
      schema === undefined || !!schema?.['~standard'],
      `${where}: ${key} must be a Standard Schema, such as Zod's.`,
    );
  }
  if (skill.timeout !== undefined) toMilliseconds(skill.timeout, `${where}: timeout`);
}

function ensure(condition: boolean, message: string): asserts condition {
  if (!condition) throw new SetupError(message);
}

function isText(value: unknown): value is string {
  return typeof value === 'string' && value.trim() !== '';
}

function isOptionalFunction(owner: object, key: string): boolean {
  return ['undefined', 'function'].includes(typeof Reflect.get(owner, key));
}
