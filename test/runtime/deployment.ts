/** One store on a fake clock, and a node on it whose code a test can replace. */
import { setTimeout as delay, setImmediate as nextTurn } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { replyOf } from '../../src/client/reply.js';
import { startNode } from '../../src/node/index.js';
import { stateName } from '../../src/protocol/states.js';
import { resumeTask } from '../../src/runtime/resume.js';
import { decideApproval, sendSignal } from '../../src/runtime/signals.js';
import { openStore } from '../../src/store/index.js';
import { FakeClock } from '../../src/testing/fake-clock.js';
import { trackStoreCalls } from '../../src/testing/tracked-store.js';
import { toMilliseconds } from '../../src/util/duration.js';
import { digest, newId } from '../../src/util/ids.js';
import { agentOf, recordingLogger } from '../support/agents.js';
import { userMessage } from '../support/rpc.js';

export class Deployment {
  clock = new FakeClock(Date.UTC(2030, 0));
  logger = recordingLogger();
  serverUrl = 'http://one.test';
  concurrency;
  files;
  store;
  node;
  #busy;
  #access;

  /** The first definition takes new requests. */
  static async open(...definitions) {
    const deployment = new Deployment();
    const tracked = trackStoreCalls(await openStore(':memory:', { now: () => deployment.clock.now() }));
    [deployment.store, deployment.#busy] = [tracked.store, tracked.busy];
    await deployment.deploy(...definitions);
    return deployment;
  }

  async deploy(...definitions) {
    await this.node?.stop(0);
    const agents = definitions.map(agentOf);
    this.#access = { agent: agents[0], caller: { id: 'local' } };
    const { store, logger, clock, serverUrl, concurrency, files } = this;
    this.node = await startNode({ store, agents, logger, clock, serverUrl, concurrency, files });
    await this.idle();
  }

  async close() {
    await this.node.stop(0);
    await this.store.close();
  }

  async idle() {
    for (let turns = 0; turns === 0 || !this.node.isIdle() || this.#busy(); turns++)
      await (turns < 50 ? nextTurn() : delay(1));
  }

  /** Resolves to the task's id, without waiting for the task. */
  async submit(content = 'go', fields?, caller = this.#access.caller) {
    const { follower } = await this.node.runtime.send(
      { ...this.#access, caller },
      { message: userMessage(content, fields) },
    );
    follower.close();
    return follower.record.id;
  }

  async send(content?, fields?) {
    const id = await this.submit(content, fields);
    await this.idle();
    return id;
  }

  async answer(taskId, content) {
    await this.send(content, { taskId });
  }

  /** Resolves to the outcome, without waiting for the task. */
  async post(taskId, name, text = '', idempotencyKey?) {
    const request = { taskId, name, signal: { text, files: [], headers: {} }, idempotencyKey };
    return (await sendSignal(this.store, this.node.services.feed, request)).outcome;
  }

  async signal(...request) {
    const outcome = await this.post(...request);
    await this.idle();
    return outcome;
  }

  async decide(taskId, approved, by = 'key:ann', approval?) {
    const open = approval ?? (await this.store.get(taskId)).approvals[0];
    const taken = await decideApproval(this.node.services.feed, taskId, open, { approved, by });
    await this.idle();
    return taken;
  }

  async after(duration) {
    const limit = this.clock.now() + toMilliseconds(duration, 'duration');
    while (this.clock.fireNext(limit)) await this.idle();
  }

  /** The task as its caller sees it, and its `pause` as an operator does. */
  async get(id) {
    const task = await this.node.runtime.get(this.#access, id);
    const { pause } = await this.store.get(id);
    const paused = pause && (await this.store.read(id, { types: ['paused'] })).at(-1).entry;
    return { ...replyOf({ task }), state: stateName(task.status.state), pause: paused };
  }

  pause(id) {
    const entry = { type: 'paused', cause: 'operator', reason: 'Paused by a test.' };
    return this.node.services.feed.write(id, { kind: 'pause', entry });
  }

  async cancel(id) {
    await this.node.runtime.cancel(this.#access, id);
    await this.idle();
  }

  async resume(id) {
    await resumeTask(this.store, await this.store.get(id), 'test', this.node.services.feed);
    await this.idle();
  }

  /** Queues a retry, as an operator's command does, and resolves to its id. */
  async queueRetry(of, from?) {
    const [{ entry }] = await this.store.read(of, { through: 1 });
    const task = { ...(await this.store.get(of)), id: newId(), node: null, messageKey: digest(newId()) };
    await this.store.create({ ...task, entry: { ...entry, retry: { of, from } } });
    return task.id;
  }

  async retry(of, from?) {
    const id = await this.queueRetry(of, from);
    this.node.services.feed.refresh([]);
    await this.idle();
    return id;
  }
}

/** Opens a deployment until the test ends. */
export async function deployed(...definitions) {
  const deployment = await Deployment.open(...definitions);
  onTestFinished(() => deployment.close());
  return deployment;
}

/** Makes steps that note each time they run. A step throws while its name is in `broken`. */
export function effects(...failing) {
  const [done, keys, broken] = [[], {}, new Set(failing)];
  const step = (task, name, options?) =>
    task.step(
      name,
      ({ idempotencyKey }) => {
        (keys[name] ??= []).push(idempotencyKey);
        if (broken.has(name)) throw new Error(`${name} is down`);
        done.push(name);
        return name;
      },
      options,
    );
  return { done, keys, broken, step };
}
