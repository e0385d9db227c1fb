/** This folder calls any A2A agent, as the official CLI specification (a2aproject/a2a-cli) lays down. */
import { InvalidArgumentError, Option, type Command } from 'commander';
import { filled, wholeNumber } from '../options.js';
import { addPartFlags } from '../part-flags.js';
import { define } from './define.js';
import { agentFlags, outputFlags, pollFlag, pushFlags, taskState, turnFlags, webUrl } from './flags.js';
import { variable } from './variables.js';

const EVENTS = 'print each event as it comes';

export function addCallingCommands(program: Command): void {
  const card = program.command('card').description("read an agent's card");
  define(card.command('get').description("print an agent's card"), {
    flags: [
      variable('--validate', 'fail if the card departs from the specification'),
      variable('--extended', 'get the card that is for callers with credentials'),
      variable('--signed-by <keys>', 'fail unless a key in this PEM or JWKS file, or at this URL, signed it', filled),
      ...common(),
    ],
    load: async () => (await import('./card.js')).getCard,
  });

  define(addPartFlags(program.command('send').description('send an agent a message, and wait for the result')), {
    flags: [
      ...turnFlags(),
      variable('--async', 'print the task at once, and do not wait').conflicts(['wait', 'stream']),
      new Option('--wait', 'wait until the task ends or asks something (default)'),
      variable('--push-url <url>', "post the task's events to this webhook", webUrl),
      ...pushFlags(),
      ...common(EVENTS),
    ],
    load: async () => (await import('./send.js')).send,
  });

  addTaskCommands(program.command('task').description("read, follow and cancel an agent's tasks"));

  define(program.command('chat').description('talk with an agent').argument('[text...]', 'the first message'), {
    flags: [...turnFlags(), ...agentFlags(), ...outputFlags()],
    load: async () => (await import('./chat.js')).chat,
  });

  define(program.command('listen').description('receive webhooks and print them'), {
    flags: [
      variable('--port <number>', 'the port, or 0 for any free one', wholeNumber(0, 65_535)).default(4200),
      variable('--host <address>', 'the address to listen on', filled).default('127.0.0.1'),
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

  define(ofTask(task, 'get', 'print a task'), {
    flags: [wait(), pollFlag(), history(), ...common()],
    load: async () => (await tasks()).getTask,
  });
  define(task.command('list').description('list tasks, a page at a time'), {
    flags: [
      variable('--context-id <id>', 'only those in this context', filled),
      variable('--status <state>', 'only those in this state, such as input-required', taskState),
      variable('--since <time>', 'only those whose status changed after this ISO 8601 time', isoTime),
      variable('--limit <number>', "the size of a page (default: the agent's)", wholeNumber(1, 100)),
      variable('--page-token <token>', 'the page that an earlier one named', filled),
      variable('--with-artifacts', 'include artifacts'),
      history(),
      ...common('print the tasks of every page, in JSON one to a line'),
    ],
    load: async () => (await tasks()).listTasks,
  });
  define(ofTask(task, 'cancel', 'cancel a task'), { flags: common(), load: async () => (await tasks()).cancelTask });
  define(ofTask(task, 'subscribe', 'follow a task until it ends or asks something'), {
    flags: [pollFlag(), ...common(EVENTS)],
    load: async () => (await tasks()).subscribe,
  });
  define(ofTask(task, 'download', "save a task's artifacts as files"), {
    flags: [variable('--dir <path>', 'the folder', filled).default('artifacts'), wait(), pollFlag(), ...common()],
    load: async () => (await import('./download.js')).download,
  });
  addPushCommands(task.command('push-config').description("manage a task's webhooks"));
}

function addPushCommands(push: Command): void {
  const configs = () => import('./push-config.js');
  const ofConfig = (name: string, description: string): Command =>
    ofTask(push, name, description).argument('<id>', "the webhook's id", filled);

  define(ofTask(push, 'create', "post a task's events to a URL").argument('<url>', 'the webhook', webUrl), {
    flags: [
      variable('--push-id <id>', "the webhook's id (default: the agent chooses)", filled),
      ...pushFlags(),
      ...common(),
    ],
    load: async () => (await configs()).createConfig,
  });
  define(ofConfig('get', 'print a webhook'), { flags: common(), load: async () => (await configs()).getConfig });
  define(ofTask(push, 'list', "list a task's webhooks"), {
    flags: common(),
    load: async () => (await configs()).listConfigs,
  });
  define(ofConfig('delete', 'remove a webhook'), { flags: common(), load: async () => (await configs()).deleteConfig });
}

function ofTask(parent: Command, name: string, description: string): Command {
  return parent.command(name).description(description).argument('<task>', "the task's id", filled);
}

/** `--stream` has no variable: only the command line may change the shape of the output. */
function common(streamMeans = 'print JSON on one line'): Option[] {
  return [new Option('--stream', streamMeans), ...agentFlags(), ...outputFlags()];
}

function isoTime(value: string): string {
  const time = new Date(/^\d{4}-\d\d-\d\d/.test(value) ? value : NaN);
  if (Number.isNaN(time.getTime())) throw new InvalidArgumentError('Give one like 2030-01-31T09:00:00Z.');
  return time.toISOString();
}
