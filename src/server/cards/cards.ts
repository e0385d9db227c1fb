/**
 * This folder builds, signs and serves agent cards, in A2A 1.0 and 0.3. This file holds a server's cards, and `card.ts`
 * builds each from its agent.
 */
import type { IncomingMessage } from 'node:http';
import QuickLRU from 'quick-lru';
import type { Agent } from '../../agent/api/define.js';
import type { AgentCard } from '../../protocol/card.js';
import { SetupError } from '../../util/setup-error.js';
import { SettingError } from '../config/setting-error.js';
import type { Settings } from '../config/settings.js';
import { buildServedAgent, type CardContext, type ServedAgent } from './card.js';
import type { Signer } from './signer.js';

export const JWKS_PATH = '/.well-known/jwks.json';
/** Below an agent's URL, its card without gRPC. Google ADK refuses a card that names any origin but its own. */
export const HTTP_CARD_PATH = '/http-card.json';

/** A server's agents, with their cards. */
export class Cards {
  private readonly cacheByUrl = new QuickLRU<string, Promise<ServedAgent>>({ maxSize: 100 });
  /** The agents by name. The first also answers at the root. */
  readonly agents = new Map<string, ServedAgent>();
  /** When a card was last built. */
  changedAt = new Date();
  private building = Promise.resolve();

  private constructor(
    /** The public key as a JSON Web Key Set, if cards are signed. */
    readonly jwks: object | undefined,
    private readonly settings: Settings,
    private readonly cardContext: CardContext,
  ) {}

  static async open(settings: Settings, address: Pick<CardContext, 'url' | 'grpcAddress'>): Promise<Cards> {
    const { signingKey, authenticator } = settings;
    const signer = signingKey === undefined ? undefined : await signerFor(signingKey, address.url);
    const sign = signer?.sign ?? ((card: AgentCard) => Promise.resolve(card));
    return new Cards(signer?.jwks, settings, { ...address, authenticator, sign });
  }

  build(agents: Agent[]): Promise<void> {
    for (const [index, agent] of agents.entries()) {
      this.building = this.building.then(() => this.buildOne(agent, index === 0));
    }
    return this.building;
  }

  /** Builds the cards of an agent whose definition has changed. An older version of an agent has none. */
  async rebuild(agent: Agent): Promise<void> {
    await this.building;
    const index = [...this.agents.values()].findIndex((served) => served.agent === agent);
    if (index >= 0) await this.buildOne(agent, index === 0);
  }

  private async buildOne(agent: Agent, isFirst: boolean): Promise<void> {
    this.agents.set(agent.name, await buildServedAgent(agent, isFirst, this.cardContext));
    this.cacheByUrl.clear();
    this.changedAt = new Date();
  }

  /** Whether cards give the address that each request used, as they do on a public server with no `publicUrl`. */
  get useRequestAddress(): boolean {
    return !this.settings.local && this.settings.publicUrl === undefined;
  }

  /** Returns an agent with the URL and cards that this request should see. */
  forRequest(request: IncomingMessage | undefined, served: ServedAgent): Promise<ServedAgent> {
    if (!request || !this.useRequestAddress) return Promise.resolve(served);
    return this.withoutGrpc(request, served);
  }

  /** Like `forRequest`, but the cards list only the HTTP bindings. */
  withoutGrpc(request: IncomingMessage, served: ServedAgent): Promise<ServedAgent> {
    const url = this.useRequestAddress ? this.settings.proxies.baseUrl(request) : this.cardContext.url;
    const key = `${url} ${served.agent.name}`;
    const cards =
      this.cacheByUrl.get(key) ??
      buildServedAgent(served.agent, false, { ...this.cardContext, url, grpcAddress: undefined });
    this.cacheByUrl.set(key, cards);
    return cards;
  }
}

async function signerFor(keyFile: string, url: string): Promise<Signer> {
  const { openSigner } = await import('./signer.js');
  return openSigner(keyFile, url + JWKS_PATH).catch((error: unknown) => {
    throw error instanceof SetupError ? new SettingError(['signingKey'], error.message) : error;
  });
}
