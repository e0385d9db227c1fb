// Run with: node --test
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { convertArrayToReadableStream, MockLanguageModelV3 } from 'ai/test';
import { testAgent } from 'baton-a2a/testing';
import { chatAgent } from './agent.mjs';

/** A model that gives these replies in turn. Each is text, or a call of a tool. */
function mockModel(...replies) {
  return new MockLanguageModelV3({
    async doStream() {
      const { text, toolName, input } = replies.shift();
      const parts = toolName
        ? [{ type: 'tool-call', toolCallId: 'call-1', toolName, input: JSON.stringify(input) }]
        : [
            { type: 'text-start', id: 'text-1' },
            { type: 'text-delta', id: 'text-1', delta: text },
            { type: 'text-end', id: 'text-1' },
          ];
      const finishReason = { unified: toolName ? 'tool-calls' : 'stop' };
      const usage = { inputTokens: { total: 10 }, outputTokens: { total: 5 } };
      return { stream: convertArrayToReadableStream([...parts, { type: 'finish', finishReason, usage }]) };
    },
  });
}

test('the model looks at the clock, and then answers', async (t) => {
  const model = mockModel({ toolName: 'clock', input: { timeZone: 'Asia/Tokyo' } }, { text: 'It is late.' });
  // With replay, the agent starts again after each step, as it would after a crash.
  const agent = testAgent(chatAgent(model), { replay: true });
  t.after(() => agent.close());

  const done = await agent.send('What time is it in Tokyo?');

  assert.equal(done.state, 'completed');
  assert.equal(done.text, 'It is late.');
  assert.equal(model.doStreamCalls.length, 2);
  assert.match(JSON.stringify(model.doStreamCalls[1].prompt), /Japan Standard Time/);
  assert.deepEqual(agent.warnings, []);
});
