import type { TlsOptions } from 'node:tls';
import { isKeyOf } from '../../util/pem.js';
import type { ServeOptions } from './options.js';
import { readPem } from './pem.js';
import { SettingError } from './setting-error.js';

/**
 * Returns the TLS options for the HTTP and gRPC ports. With mutual TLS a client certificate is requested but not
 * required, because cards are public and other callers may use keys or tokens.
 */
export function tlsFrom({ tls, auth }: Pick<ServeOptions, 'tls' | 'auth'>): TlsOptions | undefined {
  if (!tls) {
    if (auth?.mtls)
      throw new SettingError(['auth', 'mtls'], 'Mutual TLS needs "tls", with the server\'s own cert and key.');
    return undefined;
  }
  const cert = readPem(tls.cert, 'certificate', ['tls', 'cert']);
  const key = readPem(tls.key, 'private key', ['tls', 'key']);
  if (!isKeyOf(cert, key)) {
    throw new SettingError(['tls', 'key'], `${tls.key} is not the key of the certificate ${tls.cert}.`);
  }
  const ca = auth?.mtls && readPem(auth.mtls.ca, 'certificate', ['auth', 'mtls', 'ca']);
  return ca ? { cert, key, ca, requestCert: true, rejectUnauthorized: false } : { cert, key };
}
