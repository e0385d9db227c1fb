import { fromExecutor } from 'baton-a2a';
import { expect, test } from 'vitest';
import { latch, serving } from '../../support/agents.js';
import { card, Painter } from './executor.js';

const chat = { contextId: 'chat' };

test("an executor's tasks queue, are acknowledged meanwhile, and step aside to ask", async () => {
  const { open, opened } = latch();
  const painter = new Painter(() => opened);
  const server = await serving({ ...fromExecutor(card, painter), perContext: 'queue' });
  const { task } = await server.send('ask', chat);
  await server.start('slow', chat);
  await expect.poll(() => painter.calls).toEqual(['ask', 'slow']);
  const ping = await server.start('ping', chat);
  await server.start('paint', { taskId: task.id, metadata: { inReplyTo: task.status.message.messageId } });
  expect(painter.calls).toEqual(['ask', 'slow']);
  open();
  await expect.poll(() => server.stateOf(task.id)).toBe('TASK_STATE_COMPLETED');
  expect(painter.calls).toEqual(['ask', 'slow', 'ping', 'paint']);
  expect((await server.get(ping)).status.message.parts).toEqual([{ text: 'pong' }]);
});

test('an executor that is interrupted hears of it through cancelTask', async () => {
  const painter = new Painter();
  const server = await serving({ ...fromExecutor(card, painter), perContext: 'interrupt' });
  const taskId = await server.start('slow', chat);
  await expect.poll(() => painter.calls).toEqual(['slow']);
  expect((await server.send('paint', chat)).task.status.state).toBe('TASK_STATE_COMPLETED');
  await expect.poll(() => painter.cancelled).toEqual([{ taskId, sameBus: true }]);
});
