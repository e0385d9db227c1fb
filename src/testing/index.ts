/**
 * This folder is `baton-a2a/testing`, which runs an agent in memory, on a fake clock, for its author's tests. Begin
 * with `testAgent` below. `harness.ts` drives the node.
 */
import { checkAgent, type Agent } from '../agent/api/define.js';
import type { Content } from '../protocol/content.js';
import { FakeClock } from './fake-clock.js';
import { TestHarness } from './harness.js';
import { collectingLogger, TestLogger } from './test-logger.js';
import { TestNode } from './test-node.js';
import type {
  TestAgent,
  TestApproval,
  TestLogLine,
  TestMessageOptions,
  TestOptions,
  TestResult,
  TestSignalOptions,
} from './types.js';

export type { TestAgent, TestApproval, TestLogLine, TestMessageOptions, TestOptions, TestResult, TestSignalOptions };

/**
 * Runs an agent for a test, with a store in memory and a fake clock. It needs no server and writes no file.
 *
 * @example
 * ```ts
 * const agent = testAgent(greeter, { replay: true });
 * const asked = await agent.send('Hi');
 * assert.equal(asked.state, 'input-required');
 * const done = await asked.answer('Ada');
 * assert.equal(done.text, 'Hello, Ada!');
 * await agent.close();
 * ```
 */
export function testAgent(agent: Agent, { replay = false, now = new Date() }: TestOptions = {}): TestAgent {
  checkAgent(agent);
  const clock = new FakeClock(now.getTime());
  const logger = new TestLogger();
  const logs: TestLogLine[] = [];
  const harness = TestNode.open(agent, {
    clock,
    logger,
    taskLogger: collectingLogger(logs),
    replayAlways: replay,
  }).then((node) => new TestHarness(agent, node, clock, logger));

  async function send(content: Content, options: TestMessageOptions, skipTimers: boolean): Promise<TestResult> {
    const { caller = 'local', contextId, skill } = options;
    const metadata = skill === undefined ? options.metadata : { ...options.metadata, skill };
    return (await harness).send({ id: caller }, content, { contextId, metadata }, skipTimers);
  }

  return {
    send: (content, options = {}) => send(content, options, true),
    start: (content, options = {}) => send(content, options, false),
    deploy: async (...agents) => (await harness).deploy(agents),
    after: async (duration) => (await harness).after(duration),
    scheduled: async (id) => (await harness).scheduled(id),
    read: async (part) => (await harness).read(part),
    warnings: logger.warnings,
    logs,
    now: () => new Date(clock.now()),
    close: async () => (await harness).close(),
  };
}
