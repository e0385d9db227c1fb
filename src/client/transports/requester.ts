/** Makes the requests of a transport: it chooses the binding and the version, and adds and scrubs the credentials. */
import type { AgentInterface } from '../../protocol/card.js';
import type { PushConfig, SendMessageRequest } from '../../protocol/types.js';
import type { Credentials } from '../auth/credentials.js';
import { CallFailed } from '../failure.js';
import type { HttpRequest, TlsOptions } from '../http/request.js';
import type { Binding, Operation, Params } from './binding.js';
import { jsonRpc } from './json-rpc.js';
import { rest } from './rest.js';
import { scrubFailure, secretsIn } from './scrub.js';
import type { VersionChoice } from './versions.js';

export interface RequestSettings extends Pick<HttpRequest, 'through'> {
  versions: VersionChoice;
  credentials: Credentials;
  headers: Record<string, string>;
  /** The URIs of the extensions to activate, joined by commas. */
  extensions: string | undefined;
  tls: TlsOptions | undefined;
  /** Carries the requests in place of the interface's own binding. */
  binding?: Binding | undefined;
}

/** An agent's answer to a request. Its first value has arrived, and none has been decoded. */
export interface Replies {
  first: IteratorResult<unknown, void>;
  later: AsyncGenerator<unknown, void>;
  /** Whether the request was made in the ProtoJSON of 0.3. */
  protoJson: boolean;
  /** Lists what was sent that must not be repeated in an error. */
  secrets: () => string[];
}

export function request<Name extends Operation>(
  settings: RequestSettings,
  operation: Name,
  params: Params[Name],
  signal: AbortSignal | undefined,
): Promise<Replies> {
  const { credentials, headers, extensions, tls, through } = settings;
  const { query } = credentials;

  // A token that is refused may just have been revoked, so the request is made once more, at once, with a new one.
  async function attempt(target: AgentInterface, mayRefresh = true): Promise<Replies> {
    const { protocolBinding, protocolVersion } = target;
    const legacy = protocolVersion === '0.3';
    const binding = settings.binding ?? (await bindingFor(protocolBinding));
    const authorization = await credentials.headers(signal);
    const secrets = (): string[] => [
      ...secretsIn({ ...headers, ...authorization }, new URL(target.url)),
      ...Object.values(query ?? {}),
      ...webhookSecrets(params),
    ];
    const allHeaders = {
      'a2a-version': protocolVersion,
      ...(extensions && { [legacy ? 'x-a2a-extensions' : 'a2a-extensions']: extensions }),
      ...headers,
      ...authorization,
    };
    try {
      const later = binding(operation, params, {
        target,
        headers: allHeaders,
        query,
        signal,
        tls,
        through,
      });
      return { first: await later.next(), later, protoJson: legacy && protocolBinding !== 'JSONRPC', secrets };
    } catch (error) {
      const refused = error instanceof CallFailed && error.reason === 'UNAUTHENTICATED';
      if (refused && credentials.refresh?.(authorization) && mayRefresh) return attempt(target, false);
      throw scrubFailure(error, secrets());
    }
  }
  // Only 1.0 can list tasks.
  return settings.versions.request(attempt, operation !== 'ListTasks');
}

async function bindingFor(name: string): Promise<Binding> {
  // Loading gRPC takes longer than most calls.
  if (name === 'GRPC') return (await import('./grpc.js')).grpc;
  return name === 'JSONRPC' ? jsonRpc : rest;
}

function webhookSecrets(params: object): string[] {
  const given = params as Partial<SendMessageRequest & PushConfig>;
  const { token = '', authentication } = given.configuration?.taskPushNotificationConfig ?? given;
  return [token, authentication?.credentials ?? ''];
}
