/** What public mode costs: the calls of `tasks` with a JWT, limits and metrics, in turns with a local server. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { BATON, withServer, type Running } from '../contenders.js';
import { figure, median, repeat, summary, type Effort, type Row } from '../scenario.js';
import { echoesPerSecond } from '../wrk.js';

const SHARE_OF_LOCAL = 0.8;
/** Two servers, a warm-up and five rounds stay under a minute. */
const LONGEST_ROUND = 4;
const AUDIENCE = 'agents';

export function publicMode(effort: Effort): Promise<Row[]> {
  return withIssuer((issuer, token) => {
    const options = {
      publicUrl: 'https://agents.example.com',
      auth: { oidc: { issuer, audience: AUDIENCE } },
      // Every request is counted, and none is refused.
      limits: { requestsPerSecond: 1_000_000 },
      metrics: { port: 0 },
    };
    return withServer(BATON, (local) => withServer(BATON, (open) => compare(local, open, token, effort), { options }));
  });
}

async function compare(local: Running, open: Running, token: string, effort: Effort): Promise<Row[]> {
  const { status } = await fetch(open.url, { method: 'POST' });
  if (status !== 401) throw new Error(`A request with no token got HTTP ${status}.`);
  const seconds = Math.min(effort.seconds, LONGEST_ROUND);
  const round = async (): Promise<[number, number]> => [
    await echoesPerSecond(local.url, seconds),
    await echoesPerSecond(open.url, seconds, token),
  ];
  await round();
  const rounds = await repeat(effort.rounds, round);
  const metrics = await (await fetch(open.metricsUrl)).text();
  if (!/^baton_tasks_accepted_total\S* [1-9]/m.test(metrics)) throw new Error('The metrics count no task.');

  const [localRates, publicRates] = [rounds.map(([rate]) => rate), rounds.map(([, rate]) => rate)];
  const share = median(rounds.map(([before, after]) => after / before));
  return [
    { measure: 'Tasks in local mode', result: summary(localRates, 'a second') },
    { measure: 'Tasks with a JWT, limits and metrics', result: summary(publicRates, 'a second') },
    {
      measure: 'Public mode against local mode',
      result: `${figure(share, 2)} times`,
      target: { text: `at least ${SHARE_OF_LOCAL}`, met: share >= SHARE_OF_LOCAL },
    },
  ];
}

/** Publishes a key on loopback, and signs one token with it. */
async function withIssuer<T>(use: (issuer: string, token: string) => Promise<T>): Promise<T> {
  const { publicKey, privateKey } = await generateKeyPair('RS256');
  const keys = [await exportJWK(publicKey)];
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  // One document serves for discovery and as the key set.
  server.on('request', (_, response) => response.end(JSON.stringify({ issuer, jwks_uri: issuer, keys })));
  try {
    const claims = new SignJWT({ iss: issuer, aud: AUDIENCE, sub: 'bench' }).setExpirationTime('1h');
    return await use(issuer, await claims.setProtectedHeader({ alg: 'RS256' }).sign(privateKey));
  } finally {
    server.close();
  }
}
