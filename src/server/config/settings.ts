/**
 * This folder turns a server's options into checked `Settings`, before any port or store is opened. `options.ts`
 * declares the options, `file.ts` reads them from `baton.yaml`, and this file checks them and fills in the defaults.
 */
import type { StepInspector } from '../../agent/replay/host.js';
import type { TlsOptions } from 'node:tls';
import { checkAgent, type Agent } from '../../agent/api/define.js';
import { latestVersions } from '../../runtime/agent-registry.js';
import { AddressGuard } from '../../client/http/address-guard.js';
import { allowedHost } from '../../client/http/addresses.js';
import { httpUrl } from '../../client/http/request.js';
import { DEFAULT_DB } from '../../store/index.js';
import { optionalDuration, toMilliseconds } from '../../util/duration.js';
import { SetupError } from '../../util/setup-error.js';
import { Authenticator } from '../auth/authenticator.js';
import type { OidcClient } from '../auth/types.js';
import { kafkaSettings, type KafkaSettings } from '../bindings/kafka/settings.js';
import { mcpSettings, type McpSettings } from '../bindings/mcp/settings.js';
import { hostInUrl, isWildcard } from '../http/listener.js';
import { isLoopback } from '../http/local.js';
import { Proxies } from '../http/proxies.js';
import { Limiter } from '../limits/limiter.js';
import { bodyTimeoutFrom, limitsFrom, type Limits } from '../limits/options.js';
import { adminFrom } from './admin.js';
import { filesFrom, type FileStoreSettings } from './files.js';
import { oidcClientFrom } from './oidc-client.js';
import type { ServeOptions } from './options.js';
import { SettingError } from './setting-error.js';
import { tlsFrom } from './tls.js';

/** With a shorter lease, an ordinary pause of the process would let the lease expire. */
const MIN_LEASE_DURATION_MS = 100;

/** The options after checking, with defaults filled in and durations in milliseconds. */
export interface Settings extends Omit<ServeOptions, 'tls' | 'limits' | 'kafka' | 'mcp' | 'files'> {
  /** Whether the server is for this machine only: it listens on loopback and has no `publicUrl`. */
  local: boolean;
  admin: boolean;
  oidcClient: OidcClient | undefined;
  port: number;
  host: string;
  db: string;
  files: FileStoreSettings;
  concurrency: number;
  claimLife: number;
  shutdownGrace: number;
  retention: number | undefined;
  questionTimeout: number | undefined;
  bodyTimeout: number;
  tls: TlsOptions | undefined;
  kafka: KafkaSettings | undefined;
  mcp: McpSettings | undefined;
  limits: Limits;
  limiter: Limiter;
  authenticator: Authenticator;
  proxies: Proxies;
  /** `agents` has only the highest version of each agent, which takes its requests. The others run older tasks. */
  allVersions: Agent[];
  /** Decides which hosts a caller may name in a webhook or a file URL. */
  guard: AddressGuard;
  /** Sees each step before it runs. Only `baton dev` sets it. */
  inspectStep?: StepInspector;
}

export function settingsFrom(options: ServeOptions): Settings {
  const { port = 4100, host = '127.0.0.1', db = DEFAULT_DB, concurrency = 1000, allowAnonymous } = options;
  const agents = latestVersions(checkAgents(options.agents));
  for (const each of [port, options.grpcPort ?? 0]) {
    if (!Number.isInteger(each) || each < 0 || each > 65_535) {
      throw new SetupError(`The port must be a whole number from 0 to 65535, not ${each}.`);
    }
  }
  if (!Number.isInteger(concurrency) || concurrency < 1) {
    throw new SetupError(`The concurrency must be a whole number from 1 up, not ${concurrency}.`);
  }
  const claimLife = toMilliseconds(options.claimLife ?? '15s', 'claimLife');
  if (claimLife < MIN_LEASE_DURATION_MS) {
    throw new SettingError(
      ['claimLife'],
      `A lease (claimLife) must last at least ${MIN_LEASE_DURATION_MS} ms, not ${claimLife} ms.`,
    );
  }
  const local = options.publicUrl === undefined && isLoopback(hostInUrl(host));
  const authenticator = new Authenticator(options.auth, { local, allowAnonymous: allowAnonymous === true });
  const admin = adminFrom(options, local);
  const limits = limitsFrom(options.limits ?? {}, local);
  checkOrigins(options.cors?.origins ?? [], local);
  checkGrpcAddress(options);
  return {
    ...options,
    agents,
    allVersions: options.agents,
    local,
    admin,
    oidcClient: admin ? oidcClientFrom(options.auth?.oidc) : undefined,
    port,
    host,
    db,
    files: filesFrom(options.files),
    concurrency,
    claimLife,
    shutdownGrace: toMilliseconds(options.shutdownGrace ?? '5s', 'shutdownGrace'),
    retention: longDuration(options, 'retention'),
    questionTimeout: longDuration(options, 'questionTimeout'),
    bodyTimeout: bodyTimeoutFrom(options.limits ?? {}),
    publicUrl: publicUrlFrom(options, local),
    tls: tlsFrom(options),
    kafka: options.kafka && kafkaSettings(options.kafka),
    mcp: mcpSettings(options.mcp),
    limits,
    limiter: new Limiter(limits),
    authenticator,
    guard: guardFrom(options, local),
    proxies: new Proxies(options.trustProxy ?? []),
  };
}

/**
 * Reads a duration that must be at least a second. A bare `30` means milliseconds, so someone who meant days would lose
 * every task.
 */
function longDuration(options: ServeOptions, key: 'retention' | 'questionTimeout'): number | undefined {
  const value = optionalDuration(options[key], key);
  if (value === undefined || value >= 1000) return value;
  throw new SettingError([key], `${key} must be at least 1s, not ${value} ms. Give it a unit, such as 30d.`);
}

function publicUrlFrom({ publicUrl, grpcPort, signingKey }: ServeOptions, local: boolean): string | undefined {
  if (publicUrl === undefined) {
    // Without publicUrl, cards use the address in each request. But a request does not give the gRPC address, and a
    // caller must not choose what the server signs.
    if (local || (grpcPort === undefined && signingKey === undefined)) return undefined;
    throw new SettingError(
      [grpcPort === undefined ? 'signingKey' : 'grpcPort'],
      'A public server with gRPC or signed cards must know its address. Set publicUrl, or --public-url.',
    );
  }
  const url = httpUrl(publicUrl);
  if (!url || url.username || url.password || url.search || isWildcard(url.hostname)) {
    throw new SettingError(
      ['publicUrl'],
      'The public URL must be the address that callers use, such as https://agents.example.com.',
    );
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
}

function guardFrom({ webhooks }: ServeOptions, local: boolean): AddressGuard {
  const allowed = (webhooks?.allow ?? []).map((entry, index) => {
    const host = allowedHost(entry);
    if (host) return host;
    throw new SettingError(
      ['webhooks', 'allow', index],
      `webhooks.allow takes a host or host:port, such as hooks.internal:8443 or [fd00::1], not ${JSON.stringify(entry)}.`,
    );
  });
  return new AddressGuard(local ? 'any' : allowed);
}

function checkGrpcAddress({ publicGrpcAddress: address, publicUrl, grpcPort }: ServeOptions): void {
  if (address === undefined) return;
  const url = /^(\[[\da-f:]+\]|[\w.-]+):[1-9]\d*$/i.test(address) ? httpUrl(`http://${address}`) : undefined;
  if (!url || isWildcard(url.hostname)) {
    throw new SettingError(
      ['publicGrpcAddress'],
      'The public gRPC address must be the host:port that callers use, such as grpc.example.com:443.',
    );
  }
  if (publicUrl === undefined || grpcPort === undefined) {
    throw new SettingError(['publicGrpcAddress'], 'publicGrpcAddress needs publicUrl and grpcPort. Set them too.');
  }
}

function checkOrigins(origins: string[], local: boolean): void {
  if (local && origins.includes('*')) {
    throw new SettingError(
      ['cors', 'origins', origins.indexOf('*')],
      'With "*", any web page could use this local server. Name each origin.',
    );
  }
  const index = origins.findIndex((origin) => origin !== '*' && httpUrl(origin)?.origin !== origin);
  if (index < 0) return;
  throw new SettingError(
    ['cors', 'origins', index],
    'An origin is a scheme and a host, with no path or slash: https://app.example.com.',
  );
}

function checkAgents(agents: unknown): Agent[] {
  if (!Array.isArray(agents) || agents.length === 0) throw new SetupError('Name an agent: serve({ agents: [agent] }).');
  for (const agent of agents as unknown[]) checkAgent(agent);
  return agents as Agent[];
}
