// Starts a task with a webhook, and from then on only listens.
// Usage: node leave-address.js [AGENT_URL] [TEXT]
import { randomUUID, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { connect } from 'baton-a2a';

const [url = 'http://127.0.0.1:4100', text = 'Count down 5 seconds'] = process.argv.slice(2);
const token = randomUUID();
const seen = new Set();

function hasToken({ headers }) {
  const given = Buffer.from(headers['x-a2a-notification-token'] ?? '');
  return given.length === token.length && timingSafeEqual(given, Buffer.from(token));
}

function show({ statusUpdate, artifactUpdate }) {
  if (artifactUpdate) console.log(`Result: ${artifactUpdate.artifact.parts[0].text}`);
  if (!statusUpdate) return;
  const { state, message } = statusUpdate.status;
  console.log(message ? `${state}: ${message.parts[0].text}` : state);
  if (state !== 'TASK_STATE_WORKING') webhook.close();
}

const webhook = createServer(async (request, response) => {
  if (!hasToken(request)) return response.writeHead(401).end();
  const event = await json(request).catch(() => undefined);
  if (!event) return response.writeHead(400).end();
  response.writeHead(204, { connection: 'close' }).end();

  // An event may come twice, and then has the same id.
  const id = request.headers['webhook-id'];
  if (!id || !seen.has(id)) show(event);
  seen.add(id);
});
await once(webhook.listen(0, '127.0.0.1'), 'listening');
const address = `http://127.0.0.1:${webhook.address().port}`;

const agent = await connect(url);
const { task } = await agent.send(text, { returnImmediately: true, pushConfig: { url: address, token } });
if (!task) throw new Error(`The agent answered at once, and opened no task for "${text}".`);
console.log(`Listening at ${address} for the task ${task.id}.`);
