import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { connect } from 'baton-a2a';
import { expect } from 'vitest';
import { z } from 'zod';
import { schemaFor } from '../../src/server/config/file-schema.js';
import { serving } from '../support/agents.js';
import { mutualTls, openssl } from '../support/certificates.js';
import { ROOT, test } from '../support/process.js';
import { requires } from '../support/requires.js';
import { scriptedAgent } from '../support/scripted-agent.js';

const echo = { name: 'Echo One', run: (task) => `${task.caller.id}: ${task.text}` };

test('baton proxy serves replicas as one agent, and starts again while they are down', async ({ workspace }) => {
  const agents = await Promise.all([serving(echo), serving(echo)]);
  const args = ['proxy', ...agents.map(({ url }) => url), '--port', '0', '--on-lost', 'fail', '--idle-timeout', '1h'];
  const first = workspace.spawn(args);
  expect((await (await connect(await first.listening())).send('hi')).text).toBe('local: hi');
  await Promise.all([first.kill(), ...agents.map((agent) => agent.close())]);

  const second = workspace.spawn(args);
  expect((await connect(await second.listening())).card.name).toBe('Echo One');
  expect(second.stdout.match(/Card .*/g)).toEqual([expect.stringContaining('/agents/echo-one/')]);
  expect(await second.kill('SIGTERM')).toEqual({ code: 0, signal: null });
});

test('baton serve needs only proxies, and only it and baton check need their secrets', async ({ workspace }) => {
  const authenticate = ({ headers }) => (headers.authorization === 'Bearer s3cret' ? { id: 'front' } : undefined);
  const agent = await serving(echo, { auth: { authenticate } });
  const auth = 'auth: { type: bearer, tokenConfigKey: analyst.token }';
  workspace.write('baton.yaml', `proxies:\n  - name: analyst\n    replicas: [${agent.url}]\n    ${auth}\n`);
  const server = await workspace.serve([], { ANALYST_TOKEN: 's3cret' });
  expect((await (await connect(`${server.url}/agents/analyst`)).send('hi')).text).toBe('custom:front: hi');

  const [ok, missing, admin] = await Promise.all([
    workspace.run(['check'], { ANALYST_TOKEN: 's3cret' }),
    workspace.run(['check', 'baton.yaml']),
    workspace.run(['admin', 'list']),
  ]);
  expect(ok).toMatchObject({ code: 0, stdout: 'baton.yaml: ok\n' });
  expect(missing).toMatchObject({ code: 1, stderr: expect.stringMatching(/^baton.yaml:4: .*ANALYST_TOKEN/) });
  expect(admin).toMatchObject({ code: 0, stdout: expect.stringContaining('analyst') });
});

requires(openssl)('headers and tls', () => {
  test('reach the agent from a file in another folder', async ({ workspace }) => {
    const tls = mutualTls();
    const agent = await scriptedAgent((task) => task.complete('done'), { tls: tls.server });
    for (const [name, pem] of Object.entries(tls.client)) workspace.write(`etc/${name}.pem`, pem);
    const lines = [
      `- replicas: [${agent.url}]`,
      '  headers: { X-Team: blue, X-Key: { configKey: gate.key } }',
      '  tls: { ca: ca.pem, cert: cert.pem, key: key.pem }',
    ];
    workspace.write('etc/baton.yaml', ['proxies:', ...lines].join('\n'));
    const server = await workspace.serve(['--config', 'etc/baton.yaml'], { GATE_KEY: 's3cret' });
    expect((await (await connect(server.url)).send('hi')).text).toBe('done');
    expect(agent.sends()[0].headers).toMatchObject({ 'x-team': 'blue', 'x-key': 's3cret' });
  });
});

test('each mistake in proxies has its line, and serving nothing is a usage error', async ({ workspace }) => {
  const lines = ['- name: a', '  replicas:', '    - ftp://127.0.0.1', '- name: a', '  replicas: [127.0.0.1:1]'];
  const connection = ['  headers: { X-Key: { configKey: gate.key } }', '  tls: { ca: gone.pem }'];
  workspace.write('other.yaml', ['proxies:', ...lines, '  idleTimeout: 0s', ...connection].join('\n'));
  const [checked, nothing] = await Promise.all([
    workspace.run(['check', '--config', 'other.yaml']),
    workspace.run(['serve']),
  ]);
  expect(checked.stderr.trimEnd().split('\n')).toEqual([
    expect.stringMatching(/^other.yaml:4: .* is not the http or https URL/),
    'other.yaml:5: two proxies have the name "a". Rename one.',
    'other.yaml:7: idleTimeout must be longer than 0.',
    expect.stringMatching(/^other.yaml:8: .*GATE_KEY/),
    expect.stringMatching(/^other.yaml:9: .*gone.pem cannot be read/),
  ]);
  expect(nothing).toMatchObject({ code: 2, stderr: expect.stringContaining('There is nothing to serve') });
});

test('a program with no proxy loads only the function that would load one', async ({ workspace }) => {
  workspace.write('hooks.mjs', 'export const load = (url, _, next) => (process._rawDebug(url), next(url));');
  const program = `
    (await import('node:module')).register(${JSON.stringify(`file://${workspace.path('hooks.mjs')}`)});
    const { serve } = await import(${JSON.stringify(join(ROOT, 'dist/index.js'))});
    await (await serve({ agents: [{ name: 'a', description: 'd', run() {} }], port: 0, db: ':memory:' })).close();`;
  const { stderr } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program]);
  expect(stderr.match(/dist\/proxy\/.*/g)).toEqual(['dist/proxy/index.js', 'dist/proxy/proxy-agent.js']);
});

test('the JSON Schema of baton.yaml is up to date', async () => {
  const schema = z.toJSONSchema(schemaFor({ resolvePath: String }), { io: 'input', target: 'draft-7' });
  await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot('../../schema/baton.json');
});
