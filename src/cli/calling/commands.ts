/** Declares the commands that call any A2A agent. They follow the official CLI specification (a2aproject/a2a-cli). */
import { InvalidArgumentError, Option, type Command } from 'commander';
import { nonEmpty, wholeNumber } from '../options.js';
import { addPartFlags } from '../part-flags.js';
import { defineCommand } from './define-command.js';
import { agentFlags, outputFlags, pollFlag, pushFlags, taskState, turnFlags, webUrl } from './flags.js';
import { variable } from './variables.js';

const EVENTS = 'print each event as it comes';

export function addCallingCommands(program: Command): void {
  const card = program.command('card').description("read an agent's card");
  defineCommand(card.command('get').description("print an agent's card"), {
    flags: [
      variable('--validate', 'fail if the card departs from the specification'),
      variable('--extended', 'get the card that is for callers with credentials'),
      variable('--signed-by <keys>', 'fail unless a key in this PEM or JWKS file, or at this URL, signed it', nonEmpty),
      ...commonFlags(),
    ],
    load: async () => (await import('./card.js')).getCard,
  });

  defineCommand(addPartFlags(program.command('send').description('send an agent a message, and wait for the result')), {
    flags: [
      ...turnFlags(),
      // This flag has no variable, because every message would then have the same id.
      new Option('--message-id <id>', "the message's id, to send it again safely (default: a new one)").argParser(
        nonEmpty,
      ),
      new Option('--follow-up', 'add the message to the task, and answer no question').conflicts('inReplyTo'),
      variable('--async', 'print the task at once, and do not wait').conflicts(['wait', 'stream']),
      new Option('--wait', 'wait until the task ends or asks something (default)'),
      variable('--push-url <url>', "post the task's events to this webhook", webUrl),
      ...pushFlags(),
      ...commonFlags(EVENTS),
    ],
    load: async () => (await import('./send.js')).send,
  });

  addTaskCommands(program.command('task').description("read, follow and cancel an agent's tasks"));

  defineCommand(program.command('chat').description('talk with an agent').argument('[text...]', 'the first message'), {
    flags: [...turnFlags(), ...agentFlags(), ...outputFlags()],
    load: async () => (await import('./chat.js')).chat,
  });

  defineCommand(program.command('listen').description('receive webhooks and print them'), {
    flags: [
      variable('--port <number>', 'the port, or 0 for any free one', wholeNumber(0, 65_535)).default(4200),
      variable('--host <address>', 'the address to listen on', nonEmpty).default('127.0.0.1'),
      ...pushFlags(),
      ...outputFlags(),
    ],
    load: async () => (await import('./listen.js')).listenForWebhooks,
  });
}

function addTaskCommands(task: Command): void {
  const tasks = () => import('./task.js');
  const history = (): Option => variable('--history <number>', 'include the last so many messages', wholeNumber(0));
  const wait = (): Option => variable('--wait', 'poll until the task ends or asks something');

  defineCommand(taskCommand(task, 'get', 'print a task'), {
    flags: [wait(), pollFlag(), history(), ...commonFlags()],
    load: async () => (await tasks()).getTask,
  });
  defineCommand(task.command('list').description('list tasks, a page at a time'), {
    flags: [
      variable('--context-id <id>', 'only those in this context', nonEmpty),
      variable('--status <state>', 'only those in this state, such as input-required', taskState),
      variable('--since <time>', 'only those whose status changed after this ISO 8601 time', isoTime),
      variable('--limit <number>', "the size of a page (default: the agent's)", wholeNumber(1, 100)),
      variable('--page-token <token>', 'the page that an earlier one named', nonEmpty),
      variable('--with-artifacts', 'include artifacts'),
      history(),
      ...commonFlags('print the tasks of every page, in JSON one to a line'),
    ],
    load: async () => (await tasks()).listTasks,
  });
  defineCommand(taskCommand(task, 'cancel', 'cancel a task'), {
    flags: commonFlags(),
    load: async () => (await tasks()).cancelTask,
  });
  defineCommand(taskCommand(task, 'subscribe', 'follow a task until it ends or asks something'), {
    flags: [pollFlag(), ...commonFlags(EVENTS)],
    load: async () => (await tasks()).subscribe,
  });
  defineCommand(taskCommand(task, 'download', "save a task's artifacts as files"), {
    flags: [
      variable('--dir <path>', 'the folder', nonEmpty).default('artifacts'),
      wait(),
      pollFlag(),
      ...commonFlags(),
    ],
    load: async () => (await import('./download.js')).download,
  });
  addPushCommands(task.command('push-config').description("manage a task's webhooks"));
}

function addPushCommands(push: Command): void {
  const configs = () => import('./push-config.js');
  const configCommand = (name: string, description: string): Command =>
    taskCommand(push, name, description).argument('<id>', "the webhook's id", nonEmpty);

  defineCommand(taskCommand(push, 'create', "post a task's events to a URL").argument('<url>', 'the webhook', webUrl), {
    flags: [
      variable('--push-id <id>', "the webhook's id (default: the agent chooses)", nonEmpty),
      ...pushFlags(),
      ...commonFlags(),
    ],
    load: async () => (await configs()).createConfig,
  });
  defineCommand(configCommand('get', 'print a webhook'), {
    flags: commonFlags(),
    load: async () => (await configs()).getConfig,
  });
  defineCommand(taskCommand(push, 'list', "list a task's webhooks"), {
    flags: commonFlags(),
    load: async () => (await configs()).listConfigs,
  });
  defineCommand(configCommand('delete', 'remove a webhook'), {
    flags: commonFlags(),
    load: async () => (await configs()).deleteConfig,
  });
}

function taskCommand(parent: Command, name: string, description: string): Command {
  return parent.command(name).description(description).argument('<task>', "the task's id", nonEmpty);
}

/** `--stream` has no variable: only the command line may change the shape of the output. */
function commonFlags(streamMeans = 'print JSON on one line'): Option[] {
  return [new Option('--stream', streamMeans), ...agentFlags(), ...outputFlags()];
}

function isoTime(value: string): string {
  const time = new Date(/^\d{4}-\d\d-\d\d/.test(value) ? value : NaN);
  if (Number.isNaN(time.getTime())) throw new InvalidArgumentError('Give one like 2030-01-31T09:00:00Z.');
  return time.toISOString();
}
