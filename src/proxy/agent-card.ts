/** Reads the agent's card, and keeps of it what is true of the proxy too. */
import { UNLISTED, type LenientAgent } from '../agent/api/define.js';
import { findCardOf } from '../agent/call/find-card.js';
import type { AgentCard } from '../protocol/card.js';
import { throughJson } from '../util/json.js';
import type { ProxyOptions } from './options.js';
import { replicaCallee } from './replicas.js';

/** A proxy waits this long for a card as it starts, so it is short. */
const READ_TIMEOUT = '5s';

const PLACEHOLDER = 'A proxy for an agent whose card has not been read yet.';

/**
 * Makes one attempt to read a replica's card. Addresses, signatures and security are left out, and so are all
 * capabilities but the extensions, since the server has its own. An empty field is left to the server's default.
 */
export async function readAgentCard(
  replica: string,
  options: ProxyOptions,
  signal?: AbortSignal,
): Promise<Partial<AgentCard>> {
  const { card } = await findCardOf(replicaCallee(replica, options), { signal, requestTimeout: READ_TIMEOUT });
  return throughJson({
    name: unlessEmpty(card.name),
    description: unlessEmpty(card.description),
    version: unlessEmpty(card.version),
    provider: card.provider,
    documentationUrl: card.documentationUrl,
    iconUrl: card.iconUrl,
    capabilities: { extensions: unlessEmpty(card.capabilities.extensions) },
    defaultInputModes: unlessEmpty(card.defaultInputModes),
    defaultOutputModes: unlessEmpty(card.defaultOutputModes),
    skills: unlessEmpty(
      card.skills.map((skill) => ({
        ...skill,
        inputModes: unlessEmpty(skill.inputModes),
        securityRequirements: undefined,
      })),
    ),
  });
}

/** The fields of the proxy's definition that follow the card. */
export function fieldsFrom(card: Partial<AgentCard> | undefined): Omit<LenientAgent, 'name'> {
  return {
    description: card ? (card.description ?? 'A proxy for an agent that has no description.') : PLACEHOLDER,
    card,
    // The agent may have gained a skill since its card was read.
    [UNLISTED]: { skills: true, mediaTypes: saysOnlyText(card?.defaultInputModes ?? []) },
  };
}

/** Makes a name that needs no escaping in a URL: `Currency Agent (v2)` becomes `currency-agent-v2`. */
export function nameFrom({ name = '' }: Partial<AgentCard>): string {
  const words = name.toLowerCase().match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}_]*/gu) ?? ['agent'];
  return Array.from(words.join('-')).slice(0, 100).join('');
}

/** Frameworks and samples put `text` or `text/plain` on a card whatever the agent takes, so that says nothing. */
function saysOnlyText(modes: string[]): boolean {
  return modes.every((mode) => /^text(\/|$)/i.test(mode)) || modes.some((mode) => !mode.includes('/'));
}

function unlessEmpty<T extends { length: number }>(value: T | undefined): T | undefined {
  return value?.length ? value : undefined;
}
