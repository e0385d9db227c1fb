/** An agent that waits for signals, and tells the test its callback's URL. */
import { latch, serving } from '../../support/agents.js';

/** Returns an agent that completes with its first `count` signals, and a promise of the URL for them. */
export function receiver(count = 1) {
  const { open, opened: url } = latch();
  async function run(task) {
    await task.step('request', () => open(task.callbackUrl('paid')));
    const signals = [];
    while (signals.length < count) signals.push(await task.receive('paid'));
    return signals;
  }
  return { run, url };
}

/** Serves that agent and starts a task. `signals` resolves to what the task received. */
export async function waiting(count?, options?) {
  const { run, url } = receiver(count);
  const server = await serving(run, options);
  const signals = server.send('Go').then(({ task }) => task.artifacts[0].parts[0].data);
  // A test may end while its task still waits.
  signals.catch(() => undefined);
  return { server, url: await url, signals };
}

export async function post(url, body?, headers = {}, method = 'POST') {
  const response = await fetch(url, { method, body, headers, duplex: 'half' });
  return { status: response.status, headers: response.headers, text: await response.text() };
}

export const JSON_TYPE = { 'content-type': 'application/json' };
