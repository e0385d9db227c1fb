import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { scratchPath } from './scratch.js';

export const openssl = {
  name: 'openssl',
  howToGet: 'install OpenSSL 3',
  found: spawnSync('openssl', ['version']).status === 0,
};

/** Makes the PEM texts of a server on loopback that demands a certificate, and of a client that has one. */
export function mutualTls() {
  const folder = dirname(scratchPath('pem'));
  const [server, client] = ['server', 'client'].map((name) => {
    const command = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name} -addext subjectAltName=IP:127.0.0.1 -out ${name}.pem -keyout ${name}.key`;
    execFileSync('openssl', command.split(' '), { cwd: folder, stdio: 'pipe' });
    const [cert, key] = ['pem', 'key'].map((extension) => readFileSync(join(folder, `${name}.${extension}`), 'utf8'));
    return { cert, key };
  });
  return { server: { ...server, ca: client.cert, requestCert: true }, client: { ...client, ca: server.cert } };
}
