import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from 'baton-a2a';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openssl } from '../../support/certificates.js';
import { requires } from '../../support/requires.js';
import { VARIANTS } from '../bindings/callers.js';
import { apiKeys, key, servingPublic } from './harness.js';

requires(openssl)('TLS', () => {
  let folder;
  const files = (name) => ({ cert: join(folder, `${name}.pem`), key: join(folder, `${name}.key`) });
  const read = (path) => readFileSync(path, 'utf8');
  const clientTls = (name?) => ({
    ca: read(files('ca').cert),
    ...(name && { cert: read(files(name).cert), key: read(files(name).key) }),
  });
  const mutual = () => ({
    tls: files('server'),
    auth: { mtls: { ca: files('ca').cert, scopes: ['admin'] }, apiKeys: apiKeys() },
  });

  beforeAll(() => {
    folder = mkdtempSync(join(tmpdir(), 'baton-'));
    const make = (name, subject, more = '') => {
      const command = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${subject} -out ${name}.pem -keyout ${name}.key ${more}`;
      execFileSync('openssl', command.trim().split(' '), { cwd: folder, stdio: 'pipe' });
    };
    const issued = '-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE';
    make('ca', 'authority');
    make('server', 'localhost', `${issued} -addext subjectAltName=DNS:localhost`);
    make('carol', 'carol', issued);
    make('self-made', 'carol');
  });
  afterAll(() => rmSync(folder, { recursive: true }));

  test.each(VARIANTS)(
    '$binding $version: a certificate of the authority names its caller',
    async ({ binding, version }) => {
      const server = await servingPublic(mutual());
      const as = (name, auth?) =>
        connect(server.agents[0].url, {
          tls: clientTls(name),
          auth,
          bindings: [binding],
          version,
          retry: { attempts: 1 },
        });
      const carol = await as('carol');
      expect(carol.card.securitySchemes.mtls).toHaveProperty('mtlsSecurityScheme');
      expect((await carol.send('go')).text).toBe('mtls:carol');
      expect((await carol.send('go', { skill: 'purge' })).text).toBe('purged');
      const bob = await as(undefined, { type: 'api-key', key: key('bob')['x-api-key'] });
      expect((await bob.send('go')).text).toBe('key:bob');
      for (const name of [undefined, 'self-made']) {
        await expect((await as(name)).send('go')).rejects.toThrow('needs credentials');
      }
    },
  );

  test.each(VARIANTS)(
    '$binding $version: TLS alone takes no certificate for an identity',
    async ({ binding, version }) => {
      const server = await servingPublic({ tls: files('server'), allowAnonymous: true });
      const client = await connect(server.agents[0].url, { tls: clientTls('carol'), bindings: [binding], version });
      expect((await client.send('go')).text).toBe('anonymous');
    },
  );

  test('a resumed TLS session keeps the identity of its first handshake', async () => {
    const { url } = await servingPublic(mutual());
    for (const [name, status] of [
      ['carol', 200],
      ['self-made', 401],
      [undefined, 401],
    ]) {
      const agent = new Agent({ ...clientTls(name), servername: 'localhost' });
      const list = () =>
        new Promise((resolve, reject) => {
          const sent = request(`${url}/tasks`, { agent, headers: { 'a2a-version': '1.0' } }, (response) => {
            const seen = [response.statusCode, response.socket.isSessionReused()];
            response.resume().on('end', () => resolve(seen));
          });
          sent.on('error', reject).end();
        });
      expect([await list(), await list()]).toEqual([
        [status, false],
        [status, true],
      ]);
    }
  });

  test("another certificate's key stops the start", async () => {
    const tls = { ...files('server'), key: files('carol').key };
    await expect(servingPublic({ tls, allowAnonymous: true })).rejects.toThrow('is not the key of the certificate');
  });
});
