/** Runs operations on a server, through its admin API. */
import { credentialsFor } from '../../client/auth/credentials.js';
import { fillPath, methodOf, pathFields, type AdminOperation } from '../../admin/operations/index.js';
import { CallFailed, shownUrl } from '../../client/failure.js';
import { httpRequest, httpUrl, readBody } from '../../client/http/request.js';
import { ProtocolError } from '../../protocol/errors.js';
import { parseJsonIfAny } from '../../protocol/json.js';
import { API_PATH } from '../../server/admin/options.js';
import { problem } from '../../server/admin/problem.js';
import { retry } from '../../util/retry.js';
import { CliError } from '../calling/cli-error.js';
import type { AgentFlags } from '../calling/flags.js';
import { interruptible, Interrupted } from '../calling/interruptions.js';
import { credentialsOf, redactor } from '../calling/secrets.js';
import { hideStatus, note } from '../terminal/screen.js';
import { UsageError } from '../usage-error.js';
import type { Call, Input } from './run.js';

const MAX_REPLY_BYTES = 64 * 2 ** 20;
/** A request over the rate limit has changed nothing, so it is safe to send again. */
const MAX_RATE_LIMITED_ATTEMPTS = 10;
const RATE_WINDOW_MS = 1000;

/** Gives `command` a way to call the operation at a server's URL. A failure to get in has the calling commands' exit code. */
export async function onServer(
  operation: AdminOperation,
  url: string,
  flags: AgentFlags,
  command: (call: Call) => Promise<void>,
): Promise<void> {
  const base = apiUrl(url);
  if (flags.insecure) note('warning: --insecure accepts any certificate, so others may read the credentials.');
  try {
    await interruptible(flags.timeout, (signal) =>
      command((input) =>
        retry(() => send(operation, input, base, flags, signal), { signal, waitAfter: waitIfRateLimited }),
      ),
    );
  } catch (thrown) {
    hideStatus();
    const error = thrown instanceof CallFailed ? unreachable(thrown) : thrown;
    if (!(error instanceof CliError || error instanceof Interrupted)) throw error;
    note(`error: ${redactor(flags)(error.message)}`);
    process.exitCode = error.exitCode;
  }
}

function apiUrl(text: string): string {
  const url = httpUrl(text);
  if (!url || url.username || url.password || url.search) {
    throw new UsageError(
      "--url must be the server's address, such as https://agents.example.com, with no credentials.",
    );
  }
  // The address of the API itself is taken too.
  const base = url.origin + url.pathname.replace(/\/+$/, '');
  return base.endsWith(API_PATH) ? base : base + API_PATH;
}

async function send(
  operation: AdminOperation,
  input: Input,
  base: string,
  flags: AgentFlags,
  signal: AbortSignal,
): Promise<unknown> {
  const { url, body } = toRequest(operation, input, base);
  const { auth, headers } = credentialsOf(flags);
  const credentials = { ...headers, ...(await credentialsFor(auth, undefined).headers(signal)) };
  const response = await httpRequest(url, {
    method: methodOf(operation),
    headers: { ...(body && { 'content-type': 'application/json' }), ...credentials },
    body,
    signal,
    sameOrigin: true,
    tls: flags.insecure ? { rejectUnauthorized: false } : undefined,
  });
  const json = parseJsonIfAny(await readBody(response, MAX_REPLY_BYTES, 'The reply', signal));
  if (response.status === 200 && operation.output.safeParse(json).success) return json;

  const { data: refusal } = problem.safeParse(json);
  if (!refusal) {
    const advice = 'Check --url, and that the server has "admin: true".';
    throw new CliError(
      'INTERNAL',
      `${shownUrl(url)} gave HTTP ${response.status}, and no answer of the admin API. ${advice}`,
    );
  }
  const { reason, message, violations, metadata } = refusal;
  if (reason === 'UNAUTHENTICATED' && Object.keys(credentials).length === 0) {
    throw new CliError('CREDENTIALS_MISSING', 'The server needs credentials. Give --api-key or --bearer.');
  }
  if (reason === 'UNAUTHENTICATED' || reason === 'PERMISSION_DENIED') throw new CliError('AUTH_FAILED', message);
  throw new ProtocolError(reason, redactor(flags)(message), { violations, metadata });
}

/** An action that also takes filters is sent to that route, where the server sees the whole input as `--db` would. */
function toRequest(operation: AdminOperation, input: Input, base: string): { url: URL; body?: string } {
  const [path = ''] = [...operation.paths].sort((a, b) => pathFields(a).length - pathFields(b).length);
  const url = new URL(base + fillPath(path, (field) => encodeURIComponent(String(input[field]))));
  const rest = Object.entries(input).filter(([name, value]) => value !== undefined && !pathFields(path).includes(name));
  if (operation.access === 'act') return { url, body: JSON.stringify(Object.fromEntries(rest)) };
  for (const [name, value] of rest) for (const each of [value].flat()) url.searchParams.append(name, String(each));
  return { url };
}

function waitIfRateLimited(error: unknown, failures: number): number | undefined {
  const limited = error instanceof ProtocolError && error.details.metadata?.limit === 'requestsPerSecond';
  return limited && failures < MAX_RATE_LIMITED_ATTEMPTS ? RATE_WINDOW_MS : undefined;
}

function unreachable({ reason, message }: CallFailed): CliError {
  return new CliError(reason === 'UNREACHABLE' ? 'UNREACHABLE' : 'INTERNAL', message);
}
