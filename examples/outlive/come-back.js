// Starts a task, hangs up once it is working, and comes back later with nothing but its id.
// Usage: node come-back.js [SECONDS_AWAY] [AGENT_URL] [TEXT]
import { setTimeout as delay } from 'node:timers/promises';
import { connect } from 'baton-a2a';

const [seconds = '2', url = 'http://127.0.0.1:4100', text = 'Count down 5 seconds'] = process.argv.slice(2);
if (!(Number(seconds) >= 0)) throw new Error(`Give the time away as a number of seconds, not "${seconds}".`);

const events = (await connect(url)).stream(text);
for await (const { task, statusUpdate } of events) {
  if ((task ?? statusUpdate)?.status.state === 'TASK_STATE_WORKING') break; // Leaving the loop hangs up.
}
if (!events.task) throw new Error(`The agent answered at once, and opened no task for "${text}".`);
const { id } = events.task;
console.log(`Hung up on the task ${id}. Back in ${seconds} s.`);

await delay(seconds * 1000);

// `follow` opens with the task as it is, so the same code serves whether or not it has finished.
const later = (await connect(url)).follow(id);
for await (const { task, statusUpdate } of later) {
  if (task) console.log(`Back. The task is in ${task.status.state}.`);
  if (statusUpdate?.status.message) console.log(statusUpdate.status.message.parts[0].text);
}
const reply = await later.result();
console.log(`${reply.task.status.state}: ${reply.text}`);
