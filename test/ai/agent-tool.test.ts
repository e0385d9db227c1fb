import { once } from 'node:events';
import { createServer } from 'node:http';
import { TaskFailed } from 'baton-a2a';
import { agentTool } from 'baton-a2a/ai';
import { expect, onTestFinished, test } from 'vitest';
import { agentOf, serving } from '../support/agents.js';
import { offered, toolResults } from './endpoint.js';
import { DONE, onEachProvider } from './support.js';

onEachProvider(({ start }) => {
  async function delegating(agent, input = {}) {
    const script = [{ calls: [['other', { message: 'hello', ...input }]] }, DONE];
    const started = await start(script, { tools: { other: agentTool(agent, { retry: { attempts: 1 } }) } });
    return { ...started, result: await started.agent.send('Go.') };
  }

  test('describes a remote agent by its card, and calls the skill that the model picks, once', async () => {
    const heard = [];
    const skills = [
      { id: 'shout', description: 'Shouts.', run: (task) => (heard.push(task.text), task.text.toUpperCase()) },
      { id: 'count', description: 'Counts.', run: (task) => task.text.length },
    ];
    const { url } = await serving({ description: 'Works on words.', skills });
    const { requests } = await delegating(url, { skill: 'shout' });
    expect(offered(requests[0])).toMatchObject([
      {
        description: 'Works on words.\nIts skills:\n- shout: Shouts.\n- count: Counts.',
        parameters: { properties: { skill: { enum: ['shout', 'count'] } } },
      },
    ]);
    expect([toolResults(requests[1]), heard]).toEqual([['HELLO'], ['hello']]);
  });

  test("passes a local agent's question to the caller, and its data to the model", async () => {
    const run = async (task) => ({ language: (await task.ask('Which language?')).text });
    const { result, requests } = await delegating(agentOf({ name: 'translator', description: 'Translates.', run }));
    expect(offered(requests[0])[0].description).toBe('Translates.');
    expect(result.state).toBe('input-required');
    expect(result.task.status.message.parts[0].text).toBe('Which language?');
    await result.answer('Welsh');
    expect(toolResults(requests[1])).toEqual(['{"language":"Welsh"}']);
  });

  test('tells the model why an agent failed', async () => {
    const { url } = await serving(() => Promise.reject(new TaskFailed('Closed today.')));
    const { result, requests } = await delegating(url);
    expect([result.state, toolResults(requests[1])]).toEqual(['completed', [expect.stringContaining('Closed today.')]]);
  });

  test('carries on when an agent is down', async () => {
    const down = await unavailableAgent();
    const { result, requests } = await delegating(down);
    expect([result.state, toolResults(requests[1])]).toEqual(['completed', [expect.stringContaining('503')]]);
  });
});

async function unavailableAgent() {
  const server = createServer((_, response) => response.writeHead(503).end());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
