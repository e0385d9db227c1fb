import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { expect, onTestFinished } from 'vitest';
import { requires } from '../support/requires.js';
import { cardAt, agentMessage, scriptedAgent, taskIn, test } from './harness.js';

const OPENSSL = 'openssl';

test('the order is flag, variable, nearest .env, global .env', async ({ baton, workspace }) => {
  const { url, requests } = await scriptedAgent(() => ({ message: agentMessage('Hello.') }));
  workspace.write(
    'home/.config/a2a-cli/.env',
    `A2ACLI_AGENT_CARD=${url}\nA2ACLI_BEARER=own\nA2ACLI_API_KEY=own\nA2ACLI_CONTEXT_ID=own\nA2ACLI_STREAM=true`,
  );
  workspace.write(
    '.env',
    '\ufeffA2ACLI_API_KEY="near"  # Windows\r\n\r\n  # Indented\r\nexport A2ACLI_BEARER = near\r\n   \r\nA2ACLI_SVC_PARAM=x-from:near\r\n# End',
  );
  workspace.write('other.env', 'A2ACLI_API_KEY=other');
  mkdirSync(workspace.path('deep/.env'), { recursive: true });

  const sent = async (line) => {
    expect(await baton.shell(line)).toMatchObject({ code: 0, stderr: '' });
    const { headers, body } = requests.at(-1);
    const { method, params } = JSON.parse(body);
    return [method, params.message.contextId, headers['x-api-key'], headers.authorization, headers['x-from']];
  };
  expect(await sent('cd deep; baton send go')).toEqual(['SendMessage', 'own', 'near', 'Bearer near', 'near']);
  expect(
    await sent(
      'export A2ACLI_BEARER=set A2ACLI_SVC_PARAM=x-from:set A2ACLI_CONTEXT_ID=; baton send go --svc-param x-from:flag',
    ),
  ).toEqual(['SendMessage', undefined, 'near', 'Bearer set', 'flag']);
  expect(await sent('baton send go --config other.env')).toEqual([
    'SendMessage',
    'own',
    'other',
    'Bearer own',
    undefined,
  ]);
});

test('a switch can be set, unset and overridden', async ({ baton }) => {
  const { url } = await scriptedAgent(({ method }) =>
    method === 'GetTask' ? taskIn('COMPLETED') : { task: taskIn('WORKING') },
  );
  const stateWith = async (A2ACLI_ASYNC, ...flags) => {
    const { stdout } = await baton.run(['send', 'go', '-a', url, ...flags], { A2ACLI_ASYNC, A2ACLI_OUTPUT: 'json' });
    return JSON.parse(stdout).task.status.state;
  };
  expect(await stateWith('true')).toBe('TASK_STATE_WORKING');
  expect(await stateWith('false')).toBe('TASK_STATE_COMPLETED');
  expect(await stateWith('1', '--wait')).toBe('TASK_STATE_COMPLETED');
});

test('a wrong variable is named, with its file', async ({ baton, workspace }) => {
  workspace.write('.env', 'A2ACLI_TIMEOUT=30');
  expect(await baton.failure(['send', 'go'])).toMatchObject({
    exit: 2,
    message: expect.stringContaining(`A2ACLI_TIMEOUT in ${workspace.path('.env')} is invalid. Give a duration`),
  });
});

requires({
  name: OPENSSL,
  found: spawnSync(OPENSSL, ['version']).status === 0,
  howToGet: 'install the package openssl',
})('TLS', () => {
  test('is verified, unless --insecure says not to, with a warning', async ({ baton, workspace }) => {
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out cert';
    execFileSync(OPENSSL, request.split(' '), { cwd: workspace.folder, stdio: 'ignore' });
    const [key, cert] = ['key', 'cert'].map((name) => readFileSync(workspace.path(name)));
    const server = createServer({ key, cert }, (_request, response) => response.end(JSON.stringify(cardAt(url))));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const url = `https://127.0.0.1:${server.address().port}`;

    expect(await baton.failure(['card', 'get', '-a', url], { A2ACLI_INSECURE: 'false' })).toMatchObject({
      exit: 3,
      message: expect.stringContaining('certificate'),
    });
    expect(await baton.run(['card', 'get', '-a', url, '--insecure'])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('warning: --insecure'),
    });
  });
});
