/** Node runs these hooks on a thread of its own. They report each file that Node imports without jiti. */
import type { InitializeHook, ResolveHook } from 'node:module';
import type { MessagePort } from 'node:worker_threads';

let port: MessagePort;

export const initialize: InitializeHook<MessagePort> = (given) => {
  port = given;
};

export const resolve: ResolveHook = async (specifier, context, nextResolve) => {
  const resolved = await nextResolve(specifier, context);
  if (resolved.url.startsWith('file:') && !resolved.url.includes('/node_modules/')) port.postMessage(resolved.url);
  return resolved;
};
