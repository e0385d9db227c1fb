import { digest } from '../../../util/ids.js';
import type { Logger } from '../../../util/logger.js';
import type { Host } from '../../replay/host.js';
import { findJsonChanges } from './json-changes.js';

/** Step names and an object's keys may come from data, so there is no end to them. */
const MAX_WARNINGS_PER_AGENT = 1000;
const MAX_NAME_CHARACTERS = 200;

/** What each log has been told about each agent. */
const warnedByLogger = new WeakMap<Logger, Map<string, Set<string>>>();

/** Warns where JSON changed what a step returned, once for each agent, step name and path. */
export function warnOfChanges(host: Host, agent: string, name: string, returned: unknown, stored: unknown): void {
  for (const { path, pattern, was, becomes } of findJsonChanges(returned, stored)) {
    const warned = warnedAbout(host.logger, agent);
    const key = digest(JSON.stringify([name, pattern]));
    if (warned.size === MAX_WARNINGS_PER_AGENT || warned.has(key)) continue;
    warned.add(key);
    const step = name.slice(0, MAX_NAME_CHARACTERS);
    const last = warned.size === MAX_WARNINGS_PER_AGENT ? ' No more of these are logged for this agent.' : '';
    host.warn(
      { step, path },
      `In the step "${step}", ${path} is ${was}, which becomes ${becomes} because results are stored as JSON. ` +
        `Convert it to plain data inside the step.${last}`,
    );
  }
}

function warnedAbout(logger: Logger, agent: string): Set<string> {
  const byAgent = warnedByLogger.get(logger) ?? new Map<string, Set<string>>();
  const warned = byAgent.get(agent) ?? new Set<string>();
  warnedByLogger.set(logger, byAgent.set(agent, warned));
  return warned;
}
