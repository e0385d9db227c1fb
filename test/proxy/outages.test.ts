/** What a proxy does with a message that its agent does not acknowledge. */
import { expect, test } from 'vitest';
import { proxyFor, sdkAgent } from './scripted-agents.js';

/** An agent that gives its first `count` requests to `fault`, and serves the others. */
async function faultyAgent(fault, count = Infinity) {
  const faults = [];
  const refuse = (request, response, next) =>
    faults.length < count ? (faults.push(request), fault(response)) : next();
  return { ...(await sdkAgent({ refuse })), faults };
}

const hang = () => {};
const outcomeOf = ({ task: { status } }) => status.message?.parts[1].data.code ?? status.state;

test('a message that is never acknowledged is lost, and sent again three times', async () => {
  const agent = await faultyAgent(hang);
  const proxy = await proxyFor(agent, { idleTimeout: 100 });
  expect(outcomeOf(await proxy.send('describe'))).toBe('lost');
  await expect.poll(() => agent.faults).toHaveLength(4);
});
