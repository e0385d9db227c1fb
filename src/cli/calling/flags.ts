/** The flags that several calling commands share. Their names are the CLI specification's. */
import { InvalidArgumentError, Option } from 'commander';
import { stateName, TASK_STATES } from '../../protocol/states.js';
import type { Metadata, TaskState } from '../../protocol/types.js';
import { isObject } from '../../util/json.js';
import { duration, inReplyToOption, nonEmpty } from '../options.js';
import { variable } from './variables.js';

export interface OutputFlags {
  output: 'text' | 'json';
  stream?: boolean;
  verbose?: boolean;
}

export interface AgentFlags extends OutputFlags, PushFlags {
  agentCard?: string;
  a2aVersion?: '1.0' | '0.3';
  transport?: string[];
  bearer?: string;
  apiKey?: string;
  svcParam?: string[];
  insecure?: boolean;
  config?: string;
  debug?: boolean;
  timeout?: number;
  pollInterval?: number;
}

export interface PushFlags {
  pushToken?: string;
  pushAuth?: string;
}

export interface TurnFlags {
  taskId?: string;
  inReplyTo?: string;
  contextId?: string;
  metadata?: Metadata;
}

export function outputFlags(): Option[] {
  return [
    variable('-o, --output <format>', 'the format').choices(['text', 'json']).default('text'),
    variable('--verbose', 'show every part, with ids, metadata and history'),
    variable('--config <path>', 'read variables from this file in place of the nearest .env', nonEmpty),
  ];
}

export function agentFlags(): Option[] {
  return [
    variable('-a, --agent-card <ref>', "the agent's URL, its card's URL, or a card's file", nonEmpty),
    ...connectionFlags(),
    variable<string[]>(
      '--transport <binding>',
      "jsonrpc, rest or grpc; repeat it, best first (default: the card's order)",
      (value, before = []) => [...before, ...value.split(',').map((name) => nonEmpty(name.trim()))],
    ),
    variable('--a2a-version <version>', '1.0 or 0.3 (default: the newest that the card offers)', protocolVersion),
    variable('--debug', 'log requests and replies to stderr, without credentials'),
  ];
}

/** The credentials and limits of a connection. `baton admin --url` has these too. */
export function connectionFlags(): Option[] {
  return [
    variable('--bearer <token>', 'a bearer token', nonEmpty),
    variable('--api-key <key>', 'an API key', nonEmpty),
    variable<string[]>('--svc-param <name:value>', 'add a header, or gRPC metadata', (value, before = []) => [
      ...before,
      value,
    ]),
    variable('--timeout <duration>', 'give up after this long (default: never)', positiveDuration),
    variable('--insecure', 'accept any TLS certificate'),
  ];
}

export function turnFlags(): Option[] {
  return [
    variable('--task-id <id>', 'answer this task', nonEmpty),
    inReplyToOption(),
    variable('--context-id <id>', 'start the task in this context', nonEmpty),
    variable('--metadata <json>', "the message's metadata, as a JSON object", jsonObject),
    pollFlag(),
  ];
}

export function pollFlag(): Option {
  return variable('--poll-interval <duration>', 'the longest wait between polls', positiveDuration).default(2000, '2s');
}

export function pushFlags(): Option[] {
  return [
    variable('--push-token <token>', "the webhook's X-A2A-Notification-Token", nonEmpty),
    variable('--push-auth <value>', 'the webhook\'s Authorization, such as "Bearer TOKEN"', nonEmpty),
  ];
}

export function taskState(value: string): TaskState {
  const name = value.toUpperCase().replaceAll('-', '_').replace('CANCELLED', 'CANCELED');
  const state = TASK_STATES.find((known) => known === name || known === `TASK_STATE_${name}`);
  if (!state) throw new InvalidArgumentError(`Give one of ${TASK_STATES.map(stateName).join(', ')}.`);
  return state;
}

export function webUrl(value: string): string {
  if (/^https?:\/\//i.test(value) && URL.canParse(value)) return value;
  throw new InvalidArgumentError('Give an http or https URL.');
}

function positiveDuration(value: string): number {
  const milliseconds = duration(value);
  if (milliseconds === 0) throw new InvalidArgumentError('Give a duration above zero.');
  return milliseconds;
}

function protocolVersion(value: string): string {
  const [, version] = /^v?(1\.0|0\.3)(\.\d+)?$/.exec(value) ?? [];
  if (!version) throw new InvalidArgumentError('Baton speaks 1.0 and 0.3.');
  return version;
}

function jsonObject(value: string): unknown {
  try {
    const parsed: unknown = JSON.parse(value);
    if (isObject(parsed)) return parsed;
  } catch {
    // The advice is the same.
  }
  throw new InvalidArgumentError(`Give a JSON object, such as '{"skill":"brief"}'.`);
}
