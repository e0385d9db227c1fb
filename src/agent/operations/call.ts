import type { Reply } from '../../client/types.js';
import { toParts, type Content } from '../../protocol/content.js';
import type { Agent } from '../api/agent.js';
import { Call, type ParentTask } from '../call/call.js';
import { FORWARDING, TOOL, type RoutedCallOptions } from '../call/routed-options.js';
import { calleeOf } from '../call/callee.js';
import type { Scope } from './support/scope.js';

/** `task.call`: hands work to another agent. `Call` builds it from exchanges, steps, questions and sleeps. */
export function call(
  scope: Scope,
  parent: ParentTask,
  agent: string | URL | Agent,
  content: Content,
  options: RoutedCallOptions = {},
): Promise<Reply> {
  const tool = options[TOOL];
  const callee = tool ? { tool } : calleeOf(agent, options);
  const parts = options[FORWARDING]?.request.message.parts ?? toParts(content);
  const outgoing = new Call(scope, parent, callee, parts, options);
  const op = scope.nextKey('call', options.key);
  return scope.operations.compose(op, () => outgoing.run(op)) as Promise<Reply>;
}
