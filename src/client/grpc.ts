import type { Transport } from '@a2a-js/sdk/client';
import { GrpcTransportFactory } from '@a2a-js/sdk/client/grpc';
import type { AgentCard } from '@a2a-js/sdk';
import { credentials, type ChannelCredentials, type Client } from '@grpc/grpc-js';
import { LIMITS } from '../protocol/limits.js';
import type { TlsOptions } from './http.js';

const CHANNEL_OPTIONS = {
  'grpc.max_receive_message_length': LIMITS.replyBytes,
  // While a channel backs off, its calls fail untried, and we have a back-off of our own.
  'grpc.initial_reconnect_backoff_ms': 100,
  'grpc.max_reconnect_backoff_ms': 1000,
  'grpc.enable_http_proxy': 0,
};

/** One channel for each endpoint. Credentials travel with each call, so all callers can share it. */
const transports = new Map<string, Promise<Transport>>();

/** `card` has the one interface to use. */
export function grpcTransport(url: URL, card: AgentCard, tls: TlsOptions | undefined): Promise<Transport> {
  const key = JSON.stringify([url.origin, card.supportedInterfaces[0]?.protocolVersion, tls]);
  const transport = transports.get(key) ?? open(url, card, tls);
  transports.set(key, transport);
  return transport;
}

async function open(url: URL, card: AgentCard, tls: TlsOptions | undefined): Promise<Transport> {
  const secure = url.protocol === 'https:';
  const address = `${url.hostname}:${url.port || (secure ? 443 : 80)}`;
  const transport = await new GrpcTransportFactory({ legacyCompat: { enabled: true } }).create(address, card);

  // The SDK takes no channel options, so its client is replaced by one of the same class.
  const inner = transport as unknown as { grpcClient: Client };
  inner.grpcClient.close();
  const Service = inner.grpcClient.constructor as typeof Client;
  inner.grpcClient = new Service(address, secure ? withTls(tls) : credentials.createInsecure(), CHANNEL_OPTIONS);
  return transport;
}

function withTls({ ca, key, cert, rejectUnauthorized }: TlsOptions = {}): ChannelCredentials {
  const bytes = (pem: string | undefined): Buffer | null => (pem === undefined ? null : Buffer.from(pem));
  return credentials.createSsl(bytes(ca), bytes(key), bytes(cert), { rejectUnauthorized });
}
