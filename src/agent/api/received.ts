import { readParts } from '../../protocol/content.js';
import type { Message } from '../../protocol/types.js';
import type { StoredRequest } from '../../store/entries.js';
import { throughJson } from '../../util/json.js';
import type { Received } from './task.js';

/** Turns a caller's message into the form that the agent's code gets. */
export function received(message: Message): Received {
  // The agent gets a copy because it may change it, and followers have yet to see the original.
  const copy = throughJson(message);
  // A string cannot be changed, so the copy shares those that may be large. That halves the memory that a task holds.
  copy.parts.forEach((part, index) => {
    if (part.text) part.text = message.parts[index]?.text;
    if (part.raw) part.raw = message.parts[index]?.raw;
  });
  return { message: copy, ...readParts(copy.parts) };
}

const REQUEST = Symbol('request');

/** Like `received`, but keeps the request around the message out of sight, for `requestOf`. */
export function receivedAnswer(request: StoredRequest): Received {
  return Object.defineProperty(received(request.message), REQUEST, { value: request });
}

/** An answer that a retry has kept is only its message. */
export function requestOf(answer: Received): StoredRequest {
  return (answer as Received & { [REQUEST]?: StoredRequest })[REQUEST] ?? { message: answer.message };
}
