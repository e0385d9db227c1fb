import { readCard } from '../../../client/cards/reader.js';
import { clientOf } from '../../../client/connect.js';
import type { Client } from '../../../client/types.js';
import type { Caller } from '../../../store/entries.js';
import { throughJson } from '../../../util/json.js';
import { SetupError } from '../../../util/setup-error.js';
import { LOCAL_CALLER } from '../../auth/authenticator.js';
import { CALLER_ID_RULE, isCallerId } from '../../auth/types.js';
import type { ServerServices } from '../../services.js';
import { inProcess } from './binding.js';
import type { OpenRequests } from './open-requests.js';

/** The options of `server.client`. */
export interface ServerClientOptions {
  /**
   * Who owns the client's tasks: an id such as `key:billing`, alone or with scopes. Baton takes it on trust. Default:
   * `local`, which passes every check of scopes.
   */
  caller?: string | Caller;
  /** The URIs of the extensions to activate. */
  extensions?: string[];
}

export function serverClient(
  services: ServerServices,
  requests: OpenRequests,
  name: string,
  options: ServerClientOptions = {},
): Client {
  const { agents } = services.cards;
  const served = agents.get(name);
  if (!served)
    throw new SetupError(
      `No agent is named ${JSON.stringify(name)}. This server has: ${[...agents.keys()].join(', ')}.`,
    );
  // A missing user's id must not fall back on the caller who may do everything.
  const caller = 'caller' in options ? checkCaller(options.caller) : LOCAL_CALLER;
  const binding = inProcess(services, requests, name, caller);
  return clientOf(readCard(throughJson(served.card)), { version: '1.0', extensions: options.extensions, binding });
}

function checkCaller(given: unknown): Caller {
  const { id, scopes = [] } = (typeof given === 'string' ? { id: given } : (given ?? {})) as Record<string, unknown>;
  if (!isCallerId(id)) throw new TypeError(`${CALLER_ID_RULE} To call as "local", leave out the option "caller".`);
  if (!Array.isArray(scopes) || !scopes.every((scope) => typeof scope === 'string'))
    throw new TypeError("A caller's scopes must be a list of strings.");
  return { id: id as string, scopes: [...scopes] };
}
