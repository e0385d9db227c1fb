/** A public server with `admin`, and a caller of each kind. */
import { onTestFinished, vi } from 'vitest';
import { serving } from '../../support/agents.js';
import { call, userMessage } from '../../support/rpc.js';

const SCOPES = { plain: [], ordinary: ['refunds'], reading: ['baton:read'], admin: ['baton:admin'] };

export const keyOf = (caller) => `the-key-of-the-${caller}-caller`;

export function apiKeys(scopes = SCOPES) {
  onTestFinished(() => void vi.unstubAllEnvs());
  return Object.entries(scopes).map(([caller, scopes]) => {
    vi.stubEnv(`KEY_OF_${caller}`, keyOf(caller));
    return { caller, scopes, keyEnv: `KEY_OF_${caller}` };
  });
}

/** Returns a function that sends a request as a caller: a GET, or with a body a POST. */
export function requestsTo(url) {
  return async (caller, path, body?, { headers = {}, ...init } = {}) => {
    const response = await fetch(url + path, {
      method: body === undefined ? 'GET' : 'POST',
      headers: { 'content-type': 'application/json', ...(caller && { 'x-api-key': keyOf(caller) }), ...headers },
      body: typeof body === 'object' ? JSON.stringify(body) : body,
      ...init,
    });
    const text = await response.text();
    const isJson = text && response.headers.get('content-type')?.includes('json');
    return { status: response.status, headers: response.headers, text, json: isJson ? JSON.parse(text) : undefined };
  };
}

export async function adminServer(run, options = {}) {
  const auth = { apiKeys: apiKeys() };
  const server = await serving(run, { admin: true, publicUrl: 'https://agents.example', auth, ...options });
  const asOwner = { headers: { 'x-api-key': keyOf('ordinary') } };
  const send = async (text, configuration = { returnImmediately: true }) =>
    (await call(server.url, 'SendMessage', { message: userMessage(text), configuration }, asOwner)).task;
  return { ...server, asOwner, send, as: requestsTo(server.url) };
}
