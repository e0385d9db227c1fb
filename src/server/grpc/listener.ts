/** This folder is the gRPC binding. It is loaded only by a server that has a gRPC port. */
import { promisify } from 'node:util';
import { LegacyA2AService } from '@a2a-js/sdk/compat/v0_3/server/grpc';
import { A2AService } from '@a2a-js/sdk/server/grpc';
import { Server, ServerCredentials, type ServiceDefinition } from '@grpc/grpc-js';
import { SetupError } from '../../protocol/errors.js';
import { LIMITS } from '../../protocol/limits.js';
import type { Site, Version } from '../admission.js';
import { FLUSH_WAIT, hostInUrl } from '../listener.js';
import { grpcHandler } from './service.js';

const SERVICES: [Version, ServiceDefinition][] = [
  ['1.0', A2AService],
  ['0.3', LegacyA2AService],
];

export interface GrpcListener {
  /** `host:port` */
  address: string;
  close(): Promise<void>;
}

/** Calls that come before `site` is ready wait for it. */
export async function listenGrpc(host: string, port: number, site: Promise<Site>): Promise<GrpcListener> {
  const server = new Server({
    'grpc.max_receive_message_length': LIMITS.bodyBytes,
    // Finds a peer that has vanished in the middle of a silent stream.
    'grpc.keepalive_time_ms': 60_000,
    'grpc.enable_channelz': 0,
  });
  for (const [version, service] of SERVICES) {
    for (const [key, method] of Object.entries(service)) {
      // The handler decodes, so that bad bytes are the caller's error.
      const raw = { ...method, requestDeserialize: (bytes: Buffer) => bytes };
      server.addService({ [key]: raw }, { [key]: grpcHandler(site, { ...method, key, version }) });
    }
  }
  const bind = promisify(server.bindAsync.bind(server));
  const bound = await bind(`${hostInUrl(host)}:${port}`, ServerCredentials.createInsecure()).catch((cause: unknown) => {
    server.forceShutdown();
    throw new SetupError(`Cannot listen for gRPC on ${hostInUrl(host)}:${port}. Choose another port.`, { cause });
  });
  return {
    address: `${hostInUrl(host)}:${bound}`,
    async close() {
      const cut = setTimeout(() => server.forceShutdown(), FLUSH_WAIT);
      await new Promise((resolve) => server.tryShutdown(resolve));
      clearTimeout(cut);
    },
  };
}
