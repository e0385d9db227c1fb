/** A real identity provider on loopback, at which people sign in to the console. */
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';
import { onTestFinished, vi } from 'vitest';
import { newKey } from '../../auth/provider.js';
import { listening } from './harness.js';

const RESOURCE = 'urn:agents';
const SECRET = 'the-secret-of-the-console';
const PEOPLE = {
  ada: { name: 'Ada <b>Admin</b>', scope: 'baton:read baton:admin' },
  rey: { name: 'Rey', scope: 'baton:read' },
  noa: { name: 'Noa', scope: 'tasks' },
};
const FORM = '<form method="post"><input name="login" aria-label="Login"><button>Continue</button></form>';

/** Anyone who is not in `PEOPLE` is turned away. `method` is how the console must authenticate itself. */
export async function startProvider(consoleUrl, { method = 'client_secret_basic', audience = 'agents' } = {}) {
  // This silences the warning that oidc-provider keeps its state in memory.
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => undefined);
  onTestFinished(() => warn.mockRestore());
  const port = await listening((request, response) => {
    if (provider.down) request.socket.destroy();
    else if (request.url.startsWith('/interaction/')) void interact(request, response);
    else void oidc.callback()(request, response);
  });
  const issuer = `http://127.0.0.1:${port}`;
  const oidc = new Provider(issuer, {
    jwks: { keys: [newKey()] },
    clients: [
      {
        client_id: 'console',
        ...(method !== 'none' && { client_secret: SECRET }),
        token_endpoint_auth_method: method,
        redirect_uris: [`${consoleUrl}callback`],
        id_token_signed_response_alg: 'ES256',
      },
    ],
    clientAuthMethods: [method],
    pkce: { required: () => true },
    claims: { openid: ['sub'], profile: ['name'] },
    ttl: { AccessToken: 300, IdToken: 300, Interaction: 300, Session: 300, Grant: 300 },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, name: PEOPLE[sub].name }) }),
    features: {
      devInteractions: { enabled: false },
      resourceIndicators: {
        getResourceServerInfo: () => ({
          scope: 'baton:read baton:admin tasks',
          audience,
          accessTokenFormat: 'jwt',
          jwt: { sign: { alg: 'ES256' } },
        }),
      },
    },
  });
  oidc.on('grant.success', ({ body }) => provider.tokens.push(body.access_token, body.id_token));

  async function interact(request, response) {
    if (request.method === 'GET') return response.writeHead(200, { 'content-type': 'text/html' }).end(FORM);
    const accountId = new URLSearchParams(await text(request)).get('login');
    if (!(accountId in PEOPLE)) return oidc.interactionFinished(request, response, { error: 'access_denied' });
    const { scope } = PEOPLE[accountId];
    const grant = new oidc.Grant({ accountId, clientId: 'console' });
    grant.addOIDCScope('openid profile');
    grant.addResourceScope(RESOURCE, scope);
    const withheld = ['baton:read', 'baton:admin'].filter((each) => !scope.includes(each));
    if (withheld.length > 0) grant.rejectResourceScope(RESOURCE, withheld.join(' '));
    await oidc.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  }

  vi.stubEnv('CONSOLE_SECRET', SECRET);
  onTestFinished(() => void vi.unstubAllEnvs());
  const client = { clientId: 'console', resource: RESOURCE };
  const provider = {
    issuer,
    down: false,
    /** Every token that has been issued. */
    tokens: [],
    /** The server's `auth.oidc`. */
    oidc: {
      issuer,
      audience: 'agents',
      console: method === 'none' ? client : { ...client, clientSecretEnv: 'CONSOLE_SECRET' },
    },
  };
  return provider;
}
