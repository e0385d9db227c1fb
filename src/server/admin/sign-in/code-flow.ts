/** OpenID Connect's authorization code flow, with PKCE. This file talks to the provider, and knows nothing of cookies. */
import * as oauth from 'oauth4webapi';
import { httpRequest, readBody } from '../../../client/http/request.js';
import { isHttpsOrLoopback, MAX_DOCUMENT_BYTES, PROVIDER_TIMEOUT_MS } from '../../auth/oidc.js';
import type { OidcClient } from '../../auth/types.js';

/** The secrets of one sign-in, which the browser keeps while it is at the provider. */
export interface Challenge {
  state: string;
  nonce: string;
  verifier: string;
}

export interface Grant {
  accessToken: string;
  /** What the provider calls the person, if it says. */
  name: string | undefined;
}

export function newChallenge(): Challenge {
  return {
    state: oauth.generateRandomState(),
    nonce: oauth.generateRandomNonce(),
    verifier: oauth.generateRandomCodeVerifier(),
  };
}

/** Whether the provider, or the person there, said no. */
export function isDenial(error: unknown): boolean {
  return error instanceof oauth.AuthorizationResponseError && error.error === 'access_denied';
}

/** Whether the provider would grant none of the scopes. The person may lack them, or the client may be set up wrongly. */
export function isScopeRefusal(error: unknown): boolean {
  return isProviderError(error) && ['invalid_scope', 'invalid_target'].includes(error.error);
}

function isProviderError(error: unknown): error is oauth.AuthorizationResponseError | oauth.ResponseBodyError {
  return error instanceof oauth.AuthorizationResponseError || error instanceof oauth.ResponseBodyError;
}

/** Says what went wrong, for the log. The library's errors hold the provider's whole reply, which may have a token. */
export function describeFault(error: unknown): string {
  if (isProviderError(error)) return [error.error, error.error_description].filter(Boolean).join(': ');
  if (error instanceof oauth.WWWAuthenticateChallengeError) return "The provider refused the client's id or secret.";
  return (error as Error).message;
}

export class CodeFlow {
  private discovery: Promise<oauth.AuthorizationServer> | undefined;
  private readonly http;

  constructor(private readonly client: OidcClient) {
    // An issuer on plain HTTP is on loopback, or the server would not have started.
    // eslint-disable-next-line @typescript-eslint/no-deprecated
    this.http = { [oauth.customFetch]: send, [oauth.allowInsecureRequests]: client.issuer.startsWith('http:') };
  }

  async authorizationUrl(redirectUri: string, { state, nonce, verifier }: Challenge): Promise<string> {
    const { clientId, scopes, audience } = this.client;
    const { authorization_endpoint: endpoint = '' } = await this.provider();
    if (!isHttpsOrLoopback(endpoint)) throw new Error("The provider's authorization_endpoint is not an https URL.");
    const url = new URL(endpoint);
    const parameters = {
      response_type: 'code',
      client_id: clientId,
      redirect_uri: redirectUri,
      scope: scopes.join(' '),
      state,
      nonce,
      code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
      ...(audience && { audience }),
      ...this.resource,
    };
    for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
    return url.href;
  }

  /** Checks the provider's redirect, and exchanges its code for tokens. */
  async redeem(redirectUri: string, { state, nonce, verifier }: Challenge, query: URLSearchParams): Promise<Grant> {
    const provider = await this.provider();
    const client = { client_id: this.client.clientId };
    const response = await oauth.authorizationCodeGrantRequest(
      provider,
      client,
      this.clientAuthentication(provider),
      oauth.validateAuthResponse(provider, client, query, state),
      redirectUri,
      verifier,
      { ...this.http, additionalParameters: this.resource },
    );
    const tokens = await oauth.processAuthorizationCodeResponse(provider, client, response, { expectedNonce: nonce });
    const claims = oauth.getValidatedIdTokenClaims(tokens);
    const names = [claims?.name, claims?.preferred_username, claims?.email];
    return { accessToken: tokens.access_token, name: names.find((each) => typeof each === 'string') };
  }

  private get resource(): Record<string, string> {
    const { resource } = this.client;
    return resource === undefined ? {} : { resource };
  }

  private clientAuthentication(provider: oauth.AuthorizationServer): oauth.ClientAuth {
    const { clientSecret } = this.client;
    if (clientSecret === undefined) return oauth.None();
    const { token_endpoint_auth_methods_supported: methods = ['client_secret_basic'] } = provider;
    return (methods.includes('client_secret_basic') ? oauth.ClientSecretBasic : oauth.ClientSecretPost)(clientSecret);
  }

  /** Discovery happens on first use, so that the server can start while its provider is down. */
  private provider(): Promise<oauth.AuthorizationServer> {
    const issuer = new URL(this.client.issuer);
    return (this.discovery ??= oauth
      .discoveryRequest(issuer, this.http)
      .then((response) => oauth.processDiscoveryResponse(issuer, response))
      .catch((error: unknown) => {
        this.discovery = undefined;
        throw error;
      }));
  }
}

/** Stands in for `fetch`, which knows nothing of the proxy variables and reads a body of any size. */
async function send(
  url: string,
  { method, headers, body }: oauth.CustomFetchOptions<string, URLSearchParams | undefined>,
): Promise<Response> {
  const signal = AbortSignal.timeout(PROVIDER_TIMEOUT_MS);
  const request = { method, headers, body: body?.toString(), signal, sameOrigin: true };
  const response = await httpRequest(new URL(url), request);
  return new Response(await readBody(response, MAX_DOCUMENT_BYTES, url, signal), {
    status: response.status,
    headers: Object.entries(response.headers).map(([name, value]) => [name, String(value)]),
  });
}
