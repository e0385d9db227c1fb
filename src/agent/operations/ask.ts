import { isDeepStrictEqual } from 'node:util';
import { toParts, type Content } from '../../protocol/content.js';
import type { QuestionEntry } from '../../store/entries.js';
import { optionalDuration } from '../../util/duration.js';
import type { AskOptions, Received } from '../api/task.js';
import { quoteParts } from '../replay/misfits.js';
import type { Operations } from './operations.js';
import type { Question } from './support/questions.js';
import type { Scope } from './support/scope.js';

/** `task.ask`: puts a question to the caller and waits for the answer. `Questions` sends them one at a time. */
export function ask(scope: Scope, content: Content, { key, timeout, auth }: AskOptions = {}): Promise<Received> {
  const question: Question = {
    state: auth ? 'TASK_STATE_AUTH_REQUIRED' : 'TASK_STATE_INPUT_REQUIRED',
    parts: toParts(content),
    timeout: optionalDuration(timeout, 'timeout'),
    op: scope.nextKey('ask', key),
  };
  return performAsk(scope.operations, question, key !== undefined);
}

/** Performs a question that has its key already. Unless it `mayChange`, it must match the one that the log records. */
export function performAsk(operations: Operations, question: Question, mayChange: boolean): Promise<Received> {
  const { op, state, parts } = question;
  const asked = operations.takeStartEntry(op) as QuestionEntry | undefined;
  const mustMatch = !mayChange && !operations.answerChanged;
  if (asked && mustMatch && !isDeepStrictEqual([asked.state, asked.message?.parts], [state, parts])) {
    return operations.refuseChange('question', op, quoteParts(asked.message?.parts ?? []), quoteParts(parts));
  }
  const { questions } = operations;
  return operations.perform(op, () =>
    asked ? questions.awaitAnswer(op, asked.until ?? Infinity) : questions.ask(question),
  );
}
