/** The gate, before gRPC has read a call's message. */
import type { IncomingHttpHeaders } from 'node:http';
import { ServerInterceptingCall, type Metadata, type ServerInterceptor } from '@grpc/grpc-js';
import type { Site } from '../admission.js';
import { tooSlow } from '../body.js';
import { passGate, type Pass } from '../gate.js';
import { toRefusal } from '../refusals.js';
import { grpcStatus } from './status.js';

const passes = new WeakMap<Metadata, Pass>();

/** For a call that has reached its handler. */
export function passOf(metadata: Metadata): Pass {
  return passes.get(metadata) as Pass;
}

export function gateInterceptor(whenReady: Promise<Site>): ServerInterceptor {
  return (_, call) => {
    let site: Site;
    let pass: Pass;
    let timer: NodeJS.Timeout | undefined;
    /** Undefined once the call is over. */
    let leaving: (() => void)[] | undefined = [];
    const onLeave = (callback: () => void): void => {
      if (leaving) leaving.push(callback);
      else callback();
    };
    const refuse = (error: unknown): void => call.sendStatus(grpcStatus(toRefusal(error, site.logger)));

    async function enter(metadata: Metadata): Promise<void> {
      site = await whenReady;
      pass = await passGate(site, {
        headers: metadata.getMap() as IncomingHttpHeaders,
        remoteAddress: call.getConnectionInfo().remoteAddress,
        certificate: site.settings.tls?.requestCert ? call.getAuthContext().sslPeerCertificate : undefined,
        onLeave,
      });
      passes.set(metadata, pass);
      const { bodyTimeout } = site.settings;
      timer = setTimeout(() => refuse(tooSlow(bodyTimeout)), bodyTimeout);
      onLeave(() => clearTimeout(timer));
    }

    return new ServerInterceptingCall(call, {
      start: (next) =>
        next({
          onReceiveMetadata: (metadata, proceed) =>
            void enter(metadata).then(() => leaving && proceed(metadata), refuse),
          onReceiveMessage(message: Buffer, proceed) {
            try {
              pass.countBytes(message.length);
            } catch (error) {
              refuse(error);
              return;
            }
            proceed(message);
          },
          onReceiveHalfClose(proceed) {
            clearTimeout(timer);
            proceed();
          },
          // The library says this at every end of a call.
          onCancel() {
            const callbacks = leaving ?? [];
            leaving = undefined;
            for (const callback of callbacks) callback();
          },
        }),
    });
  };
}
