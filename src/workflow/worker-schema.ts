/** The shape of a worker in a workflow file. The descriptions are what an editor shows. */
import { z } from 'zod';
import { AUTH_METHODS } from '../client/auth/token-request.js';
import { LIMITS } from '../protocol/limits.js';
import { callFields } from './call-schema.js';
import { positiveDuration, text, webAddress } from './yaml-fields.js';
import { mapping } from './yaml-file.js';

const configKey = (what: string): z.ZodString =>
  text.describe(`Names the variable that holds ${what}: analyst.token is read from ANALYST_TOKEN.`);

export const auth = z.discriminatedUnion('type', [
  mapping({ type: z.literal('none') }),
  mapping({ type: z.literal('bearer'), tokenConfigKey: configKey('the token') }),
  mapping({
    type: z.literal('api-key'),
    tokenConfigKey: configKey('the key'),
    header: text
      .regex(/^[\w.-]+$/, 'must be the name of a header')
      .optional()
      .describe('Default: where the card says, or X-API-Key.'),
  }),
  mapping({
    type: z.literal('oauth2'),
    tokenUrl: webAddress,
    clientId: text,
    clientSecretConfigKey: configKey('the client secret'),
    authMethod: z.enum(AUTH_METHODS).optional().describe('How the secret is sent. Default: each in turn.'),
    scopes: z.array(text).optional(),
    audience: text.optional(),
    resource: text.optional().describe('The URI of the service that the token is for.'),
  }),
]);

export const headers = z
  .record(
    z.string(),
    z.union(
      [text, mapping({ configKey: configKey('the value') })],
      'must be text, in quotes if it looks like a number, or { configKey: NAME } for a secret',
    ),
  )
  .describe('More headers for each request. A value is text, or { configKey } for a secret.');

export const tls = mapping({
  ca: text.optional().describe('The PEM file of the authorities to trust, in place of the default ones.'),
  cert: text.optional().describe("The PEM file of the client's certificate, for mutual TLS."),
  key: text.optional().describe("The PEM file of that certificate's private key."),
}).describe('For a private certificate authority or mutual TLS. Paths are relative to this file.');

const mcp = mapping({
  tool: text.describe("The tool's name."),
  url: webAddress.optional().describe('A server that speaks Streamable HTTP.'),
  auth: auth.optional(),
  command: text
    .optional()
    .describe("A program that speaks MCP on stdio. It runs in this file's folder, with no shell."),
  args: z.array(z.string()).optional().describe("The command's arguments."),
  env: z
    .array(text.regex(/^[A-Za-z_]\w*$/, 'must be the name of a variable, with no value'))
    .optional()
    .describe('The names of the variables to pass to the command. It inherits only a few, such as PATH and HOME.'),
});

export const limit = mapping({
  concurrency: z.int().min(1).optional().describe('How many calls may be under way at once.'),
  rate: mapping({
    count: z.int().min(1).describe('How many calls may start in any period.'),
    per: positiveDuration.describe("The period's length."),
  }).optional(),
}).refine(
  ({ concurrency, rate }) => concurrency !== undefined || rate !== undefined,
  'needs "concurrency", "rate" or both',
);

export const worker = mapping({
  name: text.describe('What the log calls it.'),
  capabilities: z.array(text).min(1).describe('What it can do. Steps ask for one of these.'),
  a2a: mapping({
    endpoint: text
      .refine(({ length }) => length <= LIMITS.headerLength, `must be at most ${LIMITS.headerLength} characters`)
      .describe("The agent's URL, or its card's."),
    endpointConfigKey: configKey('another URL, which is used if it is set').optional(),
    skill: text.optional(),
    streaming: z.boolean().optional().describe('False polls, even where the agent can stream.'),
    auth: auth.optional(),
    headers: headers.optional(),
    tls: tls.optional(),
    extensions: z
      .array(text.regex(/^[!-+\--~]+$/, 'must be one URI, with no spaces or commas'))
      .optional()
      .describe('The URIs of the extensions to activate.'),
  })
    .optional()
    .describe('A remote agent.'),
  mcp: mcp.optional().describe('A tool on an MCP server.'),
  agent: text.optional().describe('The file of a local agent or workflow, relative to this one.'),
  limit: limit.optional().describe("Counts the calls to it of all of this workflow's tasks, on every node."),
  ...callFields,
});

export type WorkerSource = z.infer<typeof worker>;
export type McpSource = z.infer<typeof mcp>;
export type HeadersSource = z.infer<typeof headers>;
export type TlsSource = z.infer<typeof tls>;
export type AuthSource = z.infer<typeof auth>;
