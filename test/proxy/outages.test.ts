/** What a proxy does with a message that its agent does not acknowledge. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { proxyFor, sdkAgent } from './scripted-agents.js';

/** An agent that gives its first `count` requests to `fault`, and serves the others. */
async function faultyAgent(fault, count = Infinity) {
  const faults = [];
  const refuse = (request, response, next) =>
    faults.length < count ? (faults.push(request), fault(response)) : next();
  return { ...(await sdkAgent({ refuse })), faults };
}

const hang = () => {};
const answer = (status) => (response) => response.sendStatus(status);
const outcomeOf = ({ task: { status } }) => status.message?.parts[1].data.code ?? status.state;

test('a message that is never acknowledged is lost, and sent again three times', async () => {
  const agent = await faultyAgent(hang);
  const proxy = await proxyFor(agent, { idleTimeout: 100 });
  expect(outcomeOf(await proxy.send('describe'))).toBe('lost');
  await expect.poll(() => agent.faults).toHaveLength(4);
});

test('a message for which a gateway times out is sent a bounded number of times', async () => {
  const agent = await faultyAgent(answer(504));
  expect(outcomeOf(await (await proxyFor(agent)).send('describe'))).toBe('internal');
  expect(agent.faults).toHaveLength(5);
}, 20_000);

test('a task waits for an agent that is down while its card is served elsewhere', async () => {
  const agent = await sdkAgent();
  const card = await (await fetch(`${agent.url}/.well-known/agent-card.json`)).text();
  const host = createServer((_request, response) => response.setHeader('content-type', 'application/json').end(card));
  await once(host.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => host.close().closeAllConnections());
  agent.close();
  const proxy = await proxyFor({ url: `http://127.0.0.1:${host.address().port}/card.json` });
  const id = await proxy.start('describe');
  const refusals = () => proxy.logged.filter((line) => JSON.stringify(line).includes('The agent is down')).length;
  await expect.poll(refusals, { timeout: 10_000 }).toBeGreaterThan(5);

  await sdkAgent({ port: Number(new URL(agent.url).port) });
  await expect.poll(() => proxy.stateOf(id), { timeout: 5000 }).toBe('TASK_STATE_COMPLETED');
}, 20_000);
