import { join } from 'node:path';
import { connect } from 'baton-a2a';
import { expect } from 'vitest';
import { ROOT, test } from '../support/process.js';
import { modelEndpoint } from './model-endpoint.js';

const ANALYST = join(ROOT, 'examples/analyst/agent.ts');

test('looks things up in the notes alone, and passes off no empty answer as a brief', async ({ workspace }) => {
  const { requests, variables } = await modelEndpoint(
    { calls: [['search', { query: 'oven repairs' }]] },
    {
      calls: [
        ['read', { name: 'oven.md' }],
        ['read', { name: '../README.md' }],
      ],
    },
    { words: ['Replace ', 'the ', 'oven.'] },
    { words: [] },
  );
  const client = await connect((await workspace.serve([ANALYST], variables)).url);
  expect((await client.send('Should we replace the oven?')).text).toBe('Replace the oven.');
  expect(requests[0]).toMatchObject({
    path: '/v1/chat/completions',
    model: 'scripted',
    authorization: 'Bearer test-key',
  });
  expect(requests[2].messages.filter(({ role }) => role === 'tool').map(({ content }) => content)).toEqual([
    expect.stringMatching(/^oven.md: The oven/),
    expect.stringContaining('€4,200'),
    expect.stringContaining('no note "../README.md"'),
  ]);

  expect((await client.send(' ')).task.status.state).toBe('TASK_STATE_REJECTED');
  expect((await client.send('Well?')).task.status.message.parts[1].data.code).toBe('no_brief');
});

test('says what to set when there is no model', async ({ workspace }) => {
  const { code, stderr } = await workspace.run(['serve', ANALYST, '--port', '0'], { MODEL_URL: '' });
  expect(code).not.toBe(0);
  expect(stderr).toContain('The analyst needs a model. Set MODEL_URL');
});
