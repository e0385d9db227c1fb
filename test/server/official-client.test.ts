/** The official SDK's client, unmodified, against Clockwork. */
import { GetTaskRequest, ListTasksRequest, SendMessageRequest, TaskState } from '@a2a-js/sdk';
import { ClientFactory } from '@a2a-js/sdk/client';
import { beforeEach, expect, test } from 'vitest';
import clockwork from '../../examples/clockwork/agent.js';
import { serving } from '../support/agents.js';
import { collect, userMessage } from '../support/rpc.js';

let client;
const request = (text, fields?, configuration?) =>
  SendMessageRequest.fromJSON({ message: userMessage(text, fields), configuration });

beforeEach(async () => {
  client = await new ClientFactory().createFromUrl((await serving(clockwork)).url);
});

test('gets a Message, and no task', async () => {
  expect(await client.sendMessage(request('What is the current time?'))).toHaveProperty('messageId');
  expect((await client.listTasks(ListTasksRequest.fromJSON({}))).totalSize).toBe(0);
});

test('streams a task to its end', async () => {
  const events = (await collect(client.sendMessageStream(request('Count down 1 second')))).map((e) => e.payload);
  expect(events[0].$case).toBe('task');
  expect(events.at(-2).$case).toBe('artifactUpdate');
  expect(events.at(-1).value.status.state).toBe(TaskState.TASK_STATE_COMPLETED);
});

test('answers a question, and reads the task back', async () => {
  const asked = await client.sendMessage(request('Count down 1 second with confirm'));
  expect(asked.status.state).toBe(TaskState.TASK_STATE_INPUT_REQUIRED);
  const done = await client.sendMessage(request('confirm', { taskId: asked.id }));
  expect(done.status.state).toBe(TaskState.TASK_STATE_COMPLETED);
  expect(await client.getTask(GetTaskRequest.fromJSON({ id: asked.id }))).toEqual(done);
});

test('subscribes, cancels, and gets typed errors', async () => {
  const { id } = await client.sendMessage(request('Count down 10 minutes', {}, { returnImmediately: true }));
  const events = client.resubscribeTask({ id });
  expect((await events.next()).value.payload.value.id).toBe(id);
  expect((await client.cancelTask({ id })).status.state).toBe(TaskState.TASK_STATE_CANCELED);
  expect((await collect(events)).at(-1).payload.value.status.state).toBe(TaskState.TASK_STATE_CANCELED);
  await expect(client.getTask({ id: 'none' })).rejects.toMatchObject({ name: 'TaskNotFoundError' });
});
