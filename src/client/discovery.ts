/** Discovery: finds an agent's card, chooses one of its interfaces, and opens a transport to it. */
import type { AgentInterface } from '../protocol/card.js';
import { toMilliseconds } from '../util/duration.js';
import { SetupError } from '../util/setup-error.js';
import { credentialsFor, type OriginBoundAuth } from './auth/credentials.js';
import { fetchCard } from './cards/fetch.js';
import { bindingName, BINDINGS } from './cards/interfaces.js';
import { trustedKeys } from './cards/keys.js';
import { invalidCard, readCard, type ReadCard } from './cards/reader.js';
import { CallFailed, shownUrl } from './failure.js';
import { httpUrl } from './http/request.js';
import { TimeLimit } from './time-limit.js';
import { RemoteTransport } from './transports/remote-transport.js';
import type { RequestSettings } from './transports/requester.js';
import { scrubFailure, secretsIn } from './transports/scrub.js';
import type { ConnectOptions } from './types.js';

const VERSIONS = ['1.0', '0.3'];

/** `through` carries the requests for the card and to the agent. */
export type DiscoveryOptions = ConnectOptions & Pick<RequestSettings, 'through' | 'binding'>;

export interface FoundCard extends ReadCard {
  /** The only origin that may be sent credentials. It is set when a redirect led from that origin to another. */
  credentialsOrigin?: string;
  /** The origin of the URL that the caller gave. It is unset if the caller gave the card itself. */
  origin?: string;
}

/** Makes one attempt to read a card, from a URL or from an object, and checks its signature if `signedBy` is set. */
export async function findCard(source: string | URL | object, options: DiscoveryOptions): Promise<FoundCard> {
  return checkSigner(await readSource(source, options), options);
}

/** With `signedBy`, returns only the part of the card that a trusted key has signed, and throws if none has. */
export async function checkSigner(found: FoundCard, options: ConnectOptions): Promise<FoundCard> {
  const { signedBy, tls } = options;
  if (signedBy === undefined) return found;
  const keys = await new TimeLimit(options.signal)
    .after(requestTimeout(options), 'TIMEOUT', 'The trusted keys did not come')
    .during((signal) => trustedKeys(signedBy, { signal, tls }));
  const { verifyCard } = await import('./cards/verifier.js');
  return { ...found, ...(await verifyCard(found.raw, keys)) };
}

async function readSource(source: string | URL | object, options: DiscoveryOptions): Promise<FoundCard> {
  if (typeof source !== 'string' && !(source instanceof URL)) return readCard(source);
  const address = agentAddress(String(source));
  const credentials = credentialsFor(options.auth, undefined, options.tls);

  return new TimeLimit(options.signal)
    .after(requestTimeout(options), 'TIMEOUT', `${shownUrl(address)} did not answer`)
    .during(async (signal) => {
      const secrets = await credentials.headers(signal);
      const headers = { ...checkedHeaders(options.headers), ...secrets };
      try {
        const found = await fetchCard(address, { headers, signal, tls: options.tls, through: options.through });
        const { origin } = address;
        return { ...found, origin, credentialsOrigin: found.url.origin === origin ? undefined : origin };
      } catch (error) {
        if (error instanceof CallFailed && error.reason === 'UNAUTHENTICATED') credentials.refresh?.(secrets);
        throw scrubFailure(error, secretsIn(headers, address));
      }
    });
}

/** Opens the card's first interface of the newest version that both sides speak. It may add to the card's warnings. */
export function openTransport(
  { card, warnings, credentialsOrigin: originBeforeRedirect }: FoundCard,
  options: DiscoveryOptions,
): RemoteTransport {
  const target = chooseInterface(card.supportedInterfaces, options);
  const auth: OriginBoundAuth | undefined = options.auth;
  const credentialsOrigin = auth?.onlyAt ?? originBeforeRedirect;
  const trusted = credentialsOrigin === undefined || new URL(target.url).origin === credentialsOrigin;
  if (!trusted && (auth ?? options.headers)) {
    warnings.push(`The card came by a redirect, so ${shownUrl(target.url)} gets no credentials. Name it directly.`);
  }
  const { tls, through, extensions = [] } = options;
  return RemoteTransport.open({
    target,
    streaming: card.capabilities.streaming === true,
    credentials: credentialsFor(trusted ? auth : undefined, card, tls),
    headers: checkedHeaders(trusted ? options.headers : {}),
    extensions: checkedHeaders({ 'a2a-extensions': extensions.join(',') })['a2a-extensions'],
    timeout: requestTimeout(options),
    tls,
    through,
    binding: options.binding,
    fixedVersion: options.version !== undefined,
    warn: (warning) => warnings.push(warning),
  });
}

/** Parses an agent's address as a user writes it. A missing scheme is http for a loopback host, and otherwise https. */
export function agentAddress(given: string): URL {
  const text = given.trim();
  const local = /^(localhost|127\.[\d.]+|\[::1\])(:|\/|$)/i.test(text);
  const url = httpUrl(text.includes('://') ? text : `${local ? 'http' : 'https'}://${text}`);
  if (!url) throw new SetupError(`${JSON.stringify(shownUrl(text))} is not the http or https URL of an agent.`);
  if (url.username || url.password) throw new SetupError("An agent's URL cannot hold credentials. Pass them apart.");
  return url;
}

function chooseInterface(offered: AgentInterface[], { bindings, version }: ConnectOptions): AgentInterface {
  const wanted = bindings?.map(bindingName);
  const rank = ({ protocolBinding }: AgentInterface): number => wanted?.indexOf(protocolBinding) ?? 0;
  const [chosen] = (version ? [version] : VERSIONS).flatMap((protocolVersion) =>
    offered
      .filter(
        (each) =>
          each.protocolVersion === protocolVersion && BINDINGS.includes(each.protocolBinding) && rank(each) >= 0,
      )
      .sort((a, b) => rank(a) - rank(b)),
  );
  if (chosen) return chosen;
  const names = offered.map(({ protocolBinding, protocolVersion }) => `${protocolBinding} ${protocolVersion}`);
  const needed = `${(wanted ?? BINDINGS).join(' or ')} in version ${version ?? VERSIONS.join(' or ')}`;
  throw invalidCard(`The card's supportedInterfaces has no ${needed}. It has: ${names.join(', ')}.`);
}

/** Lower-cases the names, and refuses a header that cannot be sent safely. */
export function checkedHeaders(headers: Record<string, string> = {}): Record<string, string> {
  const entries = Object.entries(headers).map(([name, value]): [string, string] => [name.toLowerCase(), value]);
  const bad = entries.find(([name, value]) => !/^[\w.-]+$/.test(name) || !/^[ -~]*$/.test(value));
  if (bad)
    throw new SetupError(`The header ${JSON.stringify(bad[0])} must have a plain name and a value of printable ASCII.`);
  return Object.fromEntries(entries);
}

function requestTimeout({ requestTimeout = '30s' }: ConnectOptions): number {
  return toMilliseconds(requestTimeout, 'requestTimeout');
}
