// Does what the conformance kit's scenarios/*.feature say. The start of a message's id names the scenario.
import { complete, defineAgent, file, TaskRejected } from 'baton-a2a';

const OUTPUT = { filename: 'output.txt', mediaType: 'text/plain' };
const outputFile = file({ ...OUTPUT, bytes: Buffer.from('Generated file content') });

/** Where one name is the start of another, the longer comes first. */
const ARTIFACTS = {
  'tck-artifact-text': 'Generated text content',
  'tck-artifact-file-url': file({ ...OUTPUT, url: 'https://example.com/output.txt' }),
  'tck-artifact-file': outputFile,
  'tck-artifact-data': { key: 'value', count: 42 },
  'tck-stream-001': 'Stream hello from TCK',
  'tck-stream-003': 'Stream task lifecycle',
  'tck-stream-ordering-001': 'Ordered output',
  'tck-stream-artifact-text': 'Streamed text content',
  'tck-stream-artifact-file': outputFile,
};

/** A proxy sends a message under an id of its own, so run.js has the kit repeat the id in the metadata. */
const names = ({ message }, scenario) => (message.metadata?.tckMessageId ?? message.messageId).startsWith(scenario);

export default defineAgent({
  name: 'conformance',
  description: 'Plays the scenarios of the conformance kit.',
  skills: [{ id: 'scenarios', description: 'Plays the scenario that a message names.' }],
  card: { defaultInputModes: ['text/plain', 'application/json'] },

  reply: (request) => (names(request, 'tck-message-response') ? 'Direct message response' : undefined),

  async run(task) {
    let request = task;
    while (names(request, 'tck-input-required')) request = await task.ask('What next?');
    if (names(request, 'tck-reject-task')) throw new TaskRejected('rejected');
    if (names(request, 'test-resubscribe-message-id')) await task.sleep('4s');
    if (names(request, 'tck-stream-artifact-chunked')) await task.stream('output', () => ['chunk-1 ', 'chunk-2']);
    const scenario = Object.keys(ARTIFACTS).find((name) => names(request, name));
    return scenario ? ARTIFACTS[scenario] : complete(undefined, { message: 'Hello from TCK' });
  },
});
