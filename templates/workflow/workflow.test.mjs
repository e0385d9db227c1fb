// Run with: node --test
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadAgent } from 'baton-a2a';
import { testAgent } from 'baton-a2a/testing';

const workflow = await loadAgent(`${import.meta.dirname}/workflow.yaml`);

test('a headline is published only after a yes', async (t) => {
  const agent = testAgent(workflow, { replay: true });
  t.after(() => agent.close());

  const asked = await agent.send('otters return to the river');
  assert.equal(asked.state, 'input-required');
  const done = await asked.answer('yes');
  assert.equal(done.text, 'Published: Otters Return To The River');

  const second = await agent.send('moon made of cheese');
  const refused = await second.answer('no');
  assert.equal(refused.state, 'failed');
});
