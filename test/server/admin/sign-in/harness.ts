import { once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import { request } from 'undici';
import { onTestFinished, vi } from 'vitest';
import { serving } from '../../../support/agents.js';
import { scratchPath } from '../../../support/scratch.js';

export const KEYS = { ops: 'ops-0123456789abcdef', support: 'support-0123456789abcdef', shop: 'shop-0123456789abcdef' };
const SCOPES = { ops: ['baton:admin'], support: ['baton:read'], shop: [] };

/** Returns `auth.apiKeys` for the callers in `KEYS`, with other keys or scopes for some. */
export function apiKeys({ keys = {}, scopes = {} } = {}) {
  onTestFinished(() => void vi.unstubAllEnvs());
  return Object.entries({ ...KEYS, ...keys }).map(([caller, key]) => {
    const keyEnv = `${caller.toUpperCase()}_KEY`;
    vi.stubEnv(keyEnv, key);
    return { caller, keyEnv, scopes: { ...SCOPES, ...scopes }[caller] };
  });
}

/** Serves a handler on loopback until the test ends, and resolves to its port. */
export async function listening(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return server.address().port;
}

/**
 * Starts a reverse proxy that removes `prefix` and gives requests to its nodes in turn. Its host is `localhost`, which
 * to a browser is another site than the provider's 127.0.0.1.
 */
export async function cluster({ prefix = '/a2a', db = scratchPath('baton.db'), agent = () => 'ok' } = {}) {
  const nodes = [];
  let turn = 0;
  const port = await listening((incoming, response) => {
    if (!incoming.url.startsWith(`${prefix}/`)) return void response.writeHead(404).end();
    const { url } = nodes[turn++ % nodes.length];
    const { method, headers } = incoming;
    const forwarded = httpRequest(url, {
      method,
      path: incoming.url.slice(prefix.length),
      headers: { ...headers, host: new URL(url).host },
    });
    forwarded.on('response', (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)));
    incoming.pipe(forwarded.on('error', () => response.destroy()));
  });
  const url = `http://localhost:${port}${prefix}`;
  return {
    url,
    consoleUrl: `${url}/console/`,
    db,
    nodes,
    /** Replaces the nodes with two new ones. */
    async deploy(auth, options?) {
      const start = () => serving(agent, { db, publicUrl: url, admin: true, auth, ...options });
      const old = nodes.splice(0, nodes.length, await start(), await start());
      await Promise.all(old.map((node) => node.close()));
    },
  };
}

/** A client that keeps cookies, whatever their attributes, and follows no redirect by itself. */
export function visitor(url) {
  const cookies = new Map();
  async function send(path, { body, headers }: object = {}) {
    const cookie = Array.from(cookies, (pair) => pair.join('=')).join('; ');
    const isForm = body instanceof URLSearchParams;
    const answer = await request(path.startsWith('/') ? url + path : path, {
      method: body ? 'POST' : 'GET',
      headers: {
        cookie,
        'content-type': isForm ? 'application/x-www-form-urlencoded' : 'application/json',
        ...headers,
      },
      body: body && (isForm ? body.toString() : JSON.stringify(body)),
    });
    const setCookies = [answer.headers['set-cookie'] ?? []].flat();
    for (const [, name, value] of setCookies.map((line) => /^(.*?)=([^;]*)/.exec(line))) {
      if (value) cookies.set(name, value);
      else cookies.delete(name);
    }
    const text = await answer.body.text();
    const json = /json/.test(answer.headers['content-type']) ? JSON.parse(text) : undefined;
    return { status: answer.statusCode, headers: answer.headers, setCookies, text, json };
  }
  /** Signs in at the provider, and resolves to the URL of the callback, which it does not visit. */
  async function authorize(login, returnTo?) {
    let next = (await send('/console/api/sign-in/oidc', { body: { returnTo } })).json.url;
    while (!next.includes('/console/callback')) {
      const body = next.includes('/interaction/') ? new URLSearchParams({ login }) : undefined;
      next = new URL((await send(next, { body })).headers.location, next).href;
    }
    return next;
  }
  return {
    cookies,
    send,
    authorize,
    session: () => send('/console/api/session'),
    signIn: (key, headers?) => send('/console/api/sign-in/key', { body: { key }, headers }),
    /** Resolves to where the callback sends the browser. */
    signInAs: async (login, returnTo?) => (await send(await authorize(login, returnTo))).headers.location,
  };
}
