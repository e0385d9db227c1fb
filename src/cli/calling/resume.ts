/** Tells the user what state a task was left in, and the command that continues it. */
import { openQuestionId } from '../../protocol/messages.js';
import { isAsking, isTerminal, stateName } from '../../protocol/states.js';
import type { Task } from '../../protocol/types.js';
import { note } from '../terminal/screen.js';
import type { AgentFlags } from './flags.js';

/** The name of the executable, as the user would type it. */
export const BATON = process.env.npm_command === 'exec' ? 'npx baton' : 'baton';

export function noteOutcome(flags: AgentFlags, task: Task): void {
  const { state } = task.status;
  if (isAsking(state)) {
    const need = state === 'TASK_STATE_AUTH_REQUIRED' ? 'authorization. Grant it, then say so' : 'input. Answer';
    note(`warning: The task is waiting for ${need} with:`);
    note(`  ${commandLine(flags, 'send', '--task-id', quote(task.id), "'YOUR ANSWER'", ...inReplyToFlag(task))}`);
  } else if (!isTerminal(state)) {
    note('The task goes on. Wait for it with:');
    note(`  ${waitCommand(flags, task)}`);
  } else if (state !== 'TASK_STATE_COMPLETED') {
    note(`warning: The task ended as ${stateName(state)}.`);
  }
}

/** The words that tie an answer to the task's open question. */
export function inReplyToFlag({ status }: Task): string[] {
  const question = openQuestionId(status);
  return question === undefined ? [] : ['--in-reply-to', quote(question)];
}

export function waitCommand(flags: AgentFlags, { id }: Task): string {
  return commandLine(flags, 'task get', '--wait', ...(id.startsWith('-') ? ['--'] : []), quote(id));
}

/** Builds a command line that reaches the same agent in the same way. Credentials are left out. */
function commandLine(flags: AgentFlags, command: string, ...rest: string[]): string {
  const { agentCard, config, a2aVersion, transport, insecure } = flags;
  const given = { '-a': agentCard, '--config': config, '--a2a-version': a2aVersion, '--transport': transport?.join() };
  return [
    BATON,
    command,
    ...Object.entries(given).flatMap(([flag, value]) => (value === undefined ? [] : [flag, quote(value)])),
    ...(insecure ? ['--insecure'] : []),
    ...rest,
  ].join(' ');
}

/** Quotes a word for a POSIX shell. A task's id needs it, because the agent chooses that text. */
export function quote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
