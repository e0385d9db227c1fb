/** Rebuilds tasks from the events topic alone, and prints each as a line of JSON when it ends. */
import { Consumer, stringDeserializers } from '@platformatic/kafka';

const [brokers = 'localhost:9092', topic = 'a2a.task.events'] = process.argv.slice(2);
const ENDED = /COMPLETED|FAILED|CANCELED|REJECTED/;
const tasks = new Map();
const lastSeq = new Map();

const consumer = new Consumer({
  clientId: 'rebuild',
  // A group of its own, so that it reads every partition from the start.
  groupId: `rebuild-${crypto.randomUUID()}`,
  bootstrapBrokers: brokers.split(','),
  deserializers: stringDeserializers,
});
const records = await consumer.consume({ topics: [topic], mode: 'earliest', autocommit: false, maxWaitTime: 500 });

for await (const { key: id, value, headers } of records) {
  // Delivery is at least once. A reply has no task, and its number is 0.
  const seq = Number(headers.get('ce_seq'));
  if (seq <= (lastSeq.get(id) ?? 0)) continue;
  lastSeq.set(id, seq);

  const event = JSON.parse(value);
  if (headers.get('ce_type') === 'org.a2a-protocol.task') tasks.set(id, event.task);
  else if (tasks.has(id)) apply(tasks.get(id), event);

  if (ENDED.test(tasks.get(id)?.status.state)) {
    console.log(JSON.stringify(tasks.get(id)));
    tasks.delete(id);
  }
}

function apply(task, { statusUpdate, artifactUpdate, message, task: addition }) {
  if (message) task.history.push(message);
  if (artifactUpdate) applyArtifact((task.artifacts ??= []), artifactUpdate);
  if (addition?.history) task.history.push(...addition.history);
  if (addition?.metadata) task.metadata = { ...task.metadata, ...addition.metadata };
  if (statusUpdate) {
    const { status } = statusUpdate;
    task.status = status;
    if (status.message && status.state !== 'TASK_STATE_WORKING') task.history.push(status.message);
  }
}

function applyArtifact(artifacts, { artifact, append }) {
  const index = artifacts.findIndex(({ artifactId }) => artifactId === artifact.artifactId);
  const whole = artifacts[index];
  if (!whole || !append) {
    artifacts[whole ? index : artifacts.length] = artifact;
    return;
  }
  if (artifact.metadata) whole.metadata = { ...whole.metadata, ...artifact.metadata };
  for (const part of artifact.parts) {
    const last = whole.parts.at(-1);
    if (isPlainText(last) && isPlainText(part)) last.text += part.text;
    else whole.parts.push(part);
  }
}

function isPlainText(part) {
  return part?.text !== undefined && !part.metadata && !part.mediaType && !part.filename;
}
