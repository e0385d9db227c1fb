/** The gRPC binding. Only the protocol buffers are the official SDK's. Its objects go to the decoder as they are. */
import { Client, credentials, Metadata, type ChannelCredentials, type ServiceError } from '@grpc/grpc-js';
import { LIMITS } from '../../protocol/limits.js';
import { MAX_REPLY_BYTES } from '../reply-limits.js';
import { CallFailed } from '../failure.js';
import { grpcRoute } from '../http/grpc-proxy.js';
import type { TlsOptions } from '../http/request.js';
import { USER_AGENT } from '../http/user-agent.js';
import { isStreaming, type Binding } from './binding.js';
import { grpcFailure } from './grpc-failure.js';
import { grpcRequest } from './grpc-requests.js';
import { tooDeep } from './http-replies.js';

const CHANNEL_OPTIONS = {
  'grpc.max_receive_message_length': MAX_REPLY_BYTES,
  // These are short because a channel fails its requests untried while it backs off, and the client has its own
  // backoff.
  'grpc.initial_reconnect_backoff_ms': 100,
  'grpc.max_reconnect_backoff_ms': 1000,
  // Keepalive pings detect a dead connection. Servers disconnect if pings are less than 5 minutes apart.
  'grpc.keepalive_time_ms': 360_000,
};

/** There is one channel for each endpoint. Credentials travel with each request, so all callers can share it. */
const channels = new Map<string, Client>();

export const grpc: Binding = async function* (operation, params, { target, headers, signal, tls }) {
  signal?.throwIfAborted();
  const { method, request, toJson } = grpcRequest(operation, params, target);
  const { path, requestSerialize, responseDeserialize } = method;
  const channel = channelTo(new URL(target.url), tls, headers['user-agent']);
  const metadata = new Metadata();
  for (const [name, value] of Object.entries(headers)) metadata.set(name, value);

  let call: { cancel(): void } | undefined;
  const cancel = (): void => call?.cancel();
  signal?.addEventListener('abort', cancel);
  let midStream = false;
  try {
    if (isStreaming(operation)) {
      const stream = channel.makeServerStreamRequest(path, requestSerialize, responseDeserialize, request, metadata);
      call = stream;
      for await (const event of stream) {
        midStream = true;
        yield checkDepth(event);
      }
    } else {
      const reply = await new Promise((resolve, reject) => {
        call = channel.makeUnaryRequest(
          path,
          requestSerialize,
          responseDeserialize,
          request,
          metadata,
          (error, value) => (error ? reject(error) : resolve(value)),
        );
      });
      yield toJson(checkDepth(reply));
    }
  } catch (error) {
    signal?.throwIfAborted();
    throw error instanceof CallFailed ? error : grpcFailure(error as ServiceError, operation, target.url, midStream);
  } finally {
    signal?.removeEventListener('abort', cancel);
    cancel();
  }
};

function checkDepth(value: unknown, depth = 0): unknown {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value;
  if (depth >= LIMITS.replyNesting) throw tooDeep();
  for (const field of Object.values(value)) checkDepth(field, depth + 1);
  return value;
}

/** grpc-js overwrites a `user-agent` in a request's metadata with the channel's, so each one has its own channel. */
function channelTo(url: URL, tls: TlsOptions | undefined, userAgent = USER_AGENT): Client {
  const key = JSON.stringify([url.origin, tls, userAgent]);
  const open = channels.get(key);
  if (open) return open;
  const { address, options } = grpcRoute(url);
  const security = url.protocol === 'https:' ? withTls(tls) : credentials.createInsecure();
  const channel = new Client(address, security, {
    ...CHANNEL_OPTIONS,
    ...options,
    'grpc.primary_user_agent': userAgent,
  });
  channels.set(key, channel);
  return channel;
}

function withTls({ ca, key, cert, rejectUnauthorized }: TlsOptions = {}): ChannelCredentials {
  const bytes = (pem: string | undefined): Buffer | null => (pem === undefined ? null : Buffer.from(pem));
  return credentials.createSsl(bytes(ca), bytes(key), bytes(cert), { rejectUnauthorized });
}
