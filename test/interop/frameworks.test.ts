/**
 * Baton and four agent frameworks, in both directions. Each has a folder in frameworks/. Its server runs an agent on a
 * scripted model, which answers "You said: …" a word at a time, and throws on "fail".
 */
import { beforeAll, describe } from 'vitest';
import { requires } from '../support/requires.js';
import { testBehindProxy } from './behind-proxy.js';
import { testFrameworkClient } from './framework-client.js';
import { testFrameworkServer } from './framework-server.js';
import { testMcpClient } from './mcp-client.js';
import { PREPARE_TIMEOUT_MS, prepareFramework, python } from './toolchains.js';

const FRAMEWORKS = [
  {
    title: 'Google ADK',
    folder: 'google-adk',
    endings: { default: '', streaming: '' },
    client: { modes: [true, false], answers: true, cardBesideGrpc: '/http-card.json' },
    proxied: { file: 'server.py', prefix: 'You said: ', asks: false },
  },
  {
    title: 'Microsoft Agent Framework',
    folder: 'agent-framework',
    endings: { default: '', streaming: '', unversioned: '' },
    client: { modes: [true, false], answers: true },
  },
  {
    title: 'Strands',
    folder: 'strands-agents',
    endings: { default: '\n', streaming: '' },
    client: { modes: [true], answers: false },
    proxied: { file: 'sdk_server.py' },
    mcpClient: 'mcp_client.py',
  },
  { title: 'LangGraph', folder: 'langgraph-api', endings: { default: '' } },
];

for (const { title, folder, endings, client, proxied, mcpClient } of FRAMEWORKS) {
  requires(python)(title, () => {
    let programs;
    beforeAll(async () => {
      programs = await prepareFramework(folder);
    }, PREPARE_TIMEOUT_MS);

    if (client) describe('calls Baton', () => testFrameworkClient(() => programs.client, client));
    describe('is called by Baton', () => testFrameworkServer(() => programs.server, endings));
    if (mcpClient) testMcpClient(() => programs.command(mcpClient));
    if (proxied) describe('is behind the proxy', () => testBehindProxy(() => programs.command(proxied.file), proxied));
  });
}
