/** Checks a proxy's options, which may come from JavaScript that no compiler checked. It sends nothing. */
import { AGENT_NAME } from '../agent/api/define.js';
import { defineLimit } from '../agent/api/limit.js';
import { credentialsFor, readSecret } from '../client/auth/credentials.js';
import { agentAddress, checkedHeaders } from '../client/discovery.js';
import { toMilliseconds } from '../util/duration.js';
import { isObject } from '../util/json.js';
import { SetupError } from '../util/setup-error.js';
import type { ProxyOptions } from './options.js';

interface Problem {
  /** The keys that lead to the option. */
  path: (string | number)[];
  message: string;
}

const EXAMPLE = "proxyAgent({ replicas: ['http://127.0.0.1:8000'] })";

/** Each check throws a `SetupError`. It runs only for an option that is given. */
const CHECKS: { [Key in keyof ProxyOptions]-?: (value: unknown, options: ProxyOptions) => void } = {
  name(name) {
    const advice = 'up to 100 letters, digits, spaces, dots, dashes and underscores, beginning with a letter or digit';
    ensure(typeof name === 'string' && AGENT_NAME.test(name), `A proxy's name must fit in a URL: ${advice}.`);
  },
  replicas: (replicas) =>
    ensure(Array.isArray(replicas) && replicas.length > 0, `replicas must list a URL: ${EXAMPLE}.`),
  auth(auth, options) {
    ensure(isObject(auth) && 'type' in auth, 'auth needs a type: bearer, api-key or oauth2.');
    credentialsFor(options.auth, undefined, options.tls);
  },
  headers(headers, options) {
    ensure(isObject(headers), "headers must map each header's name to its value.");
    for (const [name, value] of Object.entries(options.headers ?? {})) {
      checkedHeaders({ [name]: readSecret(value, `headers.${name}`) });
    }
  },
  tls: (tls) => ensure(isObject(tls), 'tls must be an object with ca, cert or key, as PEM text.'),
  limit: (_, { limit = {} }) => void defineLimit('proxy', limit),
  onLost: (onLost) => ensure(onLost === 'resend' || onLost === 'fail', "onLost must be 'resend' or 'fail'."),
  idleTimeout: (_, { idleTimeout = 0 }) =>
    ensure(toMilliseconds(idleTimeout, 'idleTimeout') > 0, 'idleTimeout must be longer than 0.'),
};

export function checkOptions(options: ProxyOptions): void {
  ensure(isObject(options) && 'replicas' in options, `A proxy needs the URL of its agent: ${EXAMPLE}.`);
  const [problem] = optionProblems(options);
  if (problem) throw new SetupError(problem.message);
}

export function optionProblems(options: ProxyOptions): Problem[] {
  const problems: Problem[] = [];
  function attempt(path: Problem['path'], check: () => void): void {
    try {
      check();
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      problems.push({ path, message: error.message });
    }
  }
  for (const [key, value] of Object.entries(options)) {
    attempt([key], () => {
      ensure(Object.hasOwn(CHECKS, key), `A proxy has no option "${key}". It has: ${Object.keys(CHECKS).join(', ')}.`);
      if (value !== undefined || key === 'replicas') CHECKS[key as keyof ProxyOptions](value, options);
    });
  }
  const seen = new Set<string>();
  for (const [index, replica] of (Array.isArray(options.replicas) ? options.replicas : []).entries()) {
    attempt(['replicas', index], () => {
      ensure(typeof replica === 'string', 'Each replica must be a URL, as a string.');
      ensure(!/[,\s]https?:\/\//i.test(replica), "Give each replica's URL on its own, not several in one value.");
      const { href } = agentAddress(replica);
      ensure(!seen.has(href), 'Two replicas have the same URL. Remove one.');
      seen.add(href);
    });
  }
  return problems;
}

function ensure(condition: boolean, message: string): void {
  if (!condition) throw new SetupError(message);
}
