/** One gRPC method: from its bytes to an operation, and back. */
import { once } from 'node:events';
import type { IncomingHttpHeaders } from 'node:http';
import type { MethodDefinition, sendUnaryData, ServerWritableStream, UntypedHandleCall } from '@grpc/grpc-js';
import { ProtocolError } from '../../protocol/errors.js';
import { admit, extensionHeaders, versionOf, wrongVersion, type Call, type Site, type Version } from '../admission.js';
import { toRefusal } from '../refusals.js';
import { perform, type OperationName } from './codecs.js';
import { passOf } from './gate.js';
import { performLegacy, type Send } from './legacy.js';
import { grpcStatus, metadataOf } from './status.js';

type GrpcCall = ServerWritableStream<Buffer, unknown>;

export interface GrpcMethod extends MethodDefinition<unknown, unknown> {
  /** Its key in the SDK's service. */
  key: string;
  version: Version;
}

export function grpcHandler(site: Promise<Site>, method: GrpcMethod): UntypedHandleCall {
  async function handle(grpc: GrpcCall, done?: sendUnaryData<unknown>): Promise<void> {
    const ready = await site;
    const send: Send = (message) => {
      if (!done) return write(grpc, message);
      done(null, message);
      return undefined;
    };
    let call: Call | undefined;
    try {
      const request = decode(method, grpc.request);
      call = admitCall(ready, method, grpc, request.tenant);
      await answer(method, request, call, send);
      if (!done) grpc.end();
    } catch (error) {
      const refusal = toRefusal(error, ready.logger);
      call?.watch?.refused(refusal);
      const status = grpcStatus(refusal);
      if (done) done(status);
      else grpc.emit('error', status);
    }
  }
  return (grpc: GrpcCall, done?: sendUnaryData<unknown>) => void handle(grpc, done);
}

function admitCall(site: Site, method: GrpcMethod, grpc: GrpcCall, tenant: string | undefined): Call {
  const headers = grpc.metadata.getMap() as IncomingHttpHeaders;
  // Each version has a service of its own, so the path says which is meant.
  const version = headers['a2a-version'] || method.version;
  if (versionOf(version) !== method.version) throw wrongVersion('This service', method.version);
  const call = admit(site, { pass: passOf(grpc.metadata), agent: tenant || undefined, version, headers });
  if (call.extensions.length > 0) grpc.sendMetadata(metadataOf(extensionHeaders(call)));
  return call;
}

async function answer(method: GrpcMethod, request: object, call: Call, send: Send): Promise<void> {
  const name = method.path.split('/').at(-1) as OperationName;
  call.watch?.performs(name);
  if (method.version === '0.3') return performLegacy(method.key, request, call, send);
  const outcome = await perform(name, request, call);
  if ('result' in outcome) return send(outcome.result);
  for await (const batch of outcome.events) for (const event of batch) await send(event);
}

function decode({ requestDeserialize }: GrpcMethod, bytes: Buffer): { tenant?: string } {
  try {
    return requestDeserialize(bytes) as object;
  } catch {
    throw new ProtocolError('INVALID_REQUEST', 'The request is not the protocol buffer that this method takes.');
  }
}

function write(grpc: GrpcCall, event: unknown): Promise<void> | undefined {
  if (grpc.cancelled || grpc.write(event)) return undefined;
  const waiting = new AbortController();
  const room = Promise.race([once(grpc, 'drain', waiting), once(grpc, 'cancelled', waiting)]);
  return room.then(() => waiting.abort());
}
