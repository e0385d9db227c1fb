import assert from 'node:assert';
import { readParts } from '../../protocol/content.js';
import { stateName } from '../../protocol/states.js';
import type { Part, StreamResponse, TaskStatus } from '../../protocol/types.js';
import type { Stage } from './stage.js';

interface Scene {
  title: string;
  /** Starts and ends with the server running, and asserts what it narrates. */
  play(stage: Stage): Promise<void>;
}

export const SCENES: Scene[] = [
  { title: 'Discovery: the card says what the agent can do', play: discovery },
  { title: 'A quick question gets a message, and opens no task', play: quickQuestion },
  { title: 'Longer work is a task, which streams its progress', play: countdown },
  { title: 'A task can stop and ask', play: confirmation },
  { title: 'A task survives kill -9', play: recovery },
  { title: 'A workflow passes work between two agents, and its log tells the story', play: reviewLoop },
];

async function discovery(stage: Stage): Promise<void> {
  const { name, description, skills } = await stage.caller.card();
  stage.say(`${name}: ${description}`);
  for (const skill of skills) stage.say(`  ${skill.id.padEnd(18)} ${skill.description}`);
  assert(skills.length === 3, 'The card does not list three skills.');
}

async function quickQuestion(stage: Stage): Promise<void> {
  const answer = await stage.caller.send(spoken(stage, 'What is the current time?'));
  assert('messageId' in answer, 'The question opened a task.');
  stage.say(`< message: ${words(answer)}`);
}

async function countdown(stage: Stage): Promise<void> {
  const { id, ticks } = await watch(stage, stage.caller.stream(spoken(stage, 'Count down 3 seconds')));
  assert(ticks.join() === '3,2,1', 'The stream did not report each second.');
  await checkCompleted(stage, id, 3);
}

async function confirmation(stage: Stage): Promise<void> {
  const { id } = await watch(stage, stage.caller.stream(spoken(stage, 'Count down 2 seconds with confirm')));
  const { status } = await stage.caller.get(id);
  assert(status.state === 'TASK_STATE_INPUT_REQUIRED', 'The task did not wait for an answer.');
  await watch(stage, stage.caller.stream(spoken(stage, 'confirm'), id));
  await checkCompleted(stage, id, 2);
}

async function recovery(stage: Stage): Promise<void> {
  const [seconds, killAt] = [8, 6];
  const { id } = await watch(stage, stage.caller.stream(spoken(stage, `Count down ${seconds} seconds`)), killAt);
  stage.say(`kill -9 ${String(await stage.killServer())}`);
  await assert.rejects(stage.caller.get(id), 'The server still answers.');
  stage.say('The server no longer answers. Starting another on the same SQLite file.');
  await stage.startServer();

  const { ticks } = await watch(stage, stage.caller.subscribe(id));
  const carriedOn = ticks.length > 0 && ticks.every((left, index) => left === ticks.length - index && left <= killAt);
  assert(carriedOn, `After the restart the task reported these seconds: ${ticks.join(', ')}.`);
  await checkCompleted(stage, id, seconds);
  stage.say('The same task carried on from where it was, and finished.');
}

async function reviewLoop(stage: Stage): Promise<void> {
  const lines = (await stage.playReviewLoop()).trim().split('\n');
  const turns = lines
    .map((line) => JSON.parse(line) as { type: string; recipient: string })
    .filter(({ type, recipient }) => type === 'task_submit' && ['builder', 'reviewer'].includes(recipient))
    .map(({ recipient }) => recipient)
    .join(', ');
  assert(turns === 'builder, reviewer, builder, reviewer', `The log shows these calls: ${turns}.`);
  stage.say('The reviewer sent the first draft back, and approved the revision.');
}

/** Narrates a stream to its end, or until `stopAt` seconds are left. `ticks` are the seconds that it reported. */
async function watch(
  stage: Stage,
  events: AsyncIterable<StreamResponse>,
  stopAt?: number,
): Promise<{ id: string; ticks: number[] }> {
  let id: string | undefined;
  const ticks: number[] = [];
  for await (const event of events) {
    if ('task' in event) {
      id = event.task.id;
      stage.say(`< task ${id} is ${describe(event.task.status)}`);
    } else if ('artifactUpdate' in event) {
      stage.say(`< artifact: ${words(event.artifactUpdate.artifact)}`);
    } else if ('statusUpdate' in event) {
      const status = describe(event.statusUpdate.status);
      stage.say(`< ${status}`);
      const left = /(\d+) s left$/.exec(status)?.[1];
      if (left) ticks.push(Number(left));
      if (Number(left) === stopAt) break;
    }
  }
  assert(id, 'The request opened no task.');
  return { id, ticks };
}

async function checkCompleted(stage: Stage, id: string, seconds: number): Promise<void> {
  const { status, artifacts = [] } = await stage.caller.get(id);
  assert(status.state === 'TASK_STATE_COMPLETED', `The task is ${describe(status)}.`);
  assert(artifacts.map(words).join() === `Counted down ${seconds} s.`, 'The task lacks its artifact.');
}

function spoken(stage: Stage, text: string): string {
  stage.say(`> ${text}`);
  return text;
}

function describe({ state, message }: TaskStatus): string {
  return message ? `${stateName(state)}: ${words(message)}` : stateName(state);
}

function words({ parts }: { parts: Part[] }): string {
  return readParts(parts).text;
}
