/** The program in which the agents' code runs, so that nothing that the code does can stop or garble the check. */
import { containTaskRejections } from '../../agent/replay/unhandled-rejections.js';
import { isTerminal } from '../../protocol/states.js';
import { AgentRegistry, latestVersions } from '../../runtime/agent-registry.js';
import { checkReplay, loadReplayLog } from '../../runtime/check-replay.js';
import type { Store, TaskRecord } from '../../store/contract.js';
import { openStore } from '../../store/index.js';
import { loadFiles } from '../load-files.js';
import type { FromChild, LoadRequest, ToChild, Verdict } from './messages.js';

const HEARTBEAT_MS = 100;

const ignore = (): void => undefined;
const logger = { info: ignore, warn: ignore, error: ignore };
const send: (message: FromChild) => void = process.send?.bind(process) ?? ignore;
// An agent's file may report to a process manager if it finds this.
delete process.send;

let loaded: { agents: AgentRegistry; store: Store };

containTaskRejections();
process.on('unhandledRejection', ignore).on('uncaughtException', ignore);
process.on('disconnect', () => process.exit());
process.on('message', (message: ToChild) => {
  answer(message).then(send, (error: unknown) => send({ error: (error as Error).message }));
});
setInterval(() => send({ heartbeat: true }), HEARTBEAT_MS);

async function answer(message: ToChild): Promise<FromChild> {
  return 'load' in message ? load(message.load) : { id: message.replay.id, verdict: await replay(message.replay) };
}

async function load(request: LoadRequest): Promise<FromChild> {
  const { files, agents: served } = await loadFiles(request.files);
  // Like a server, it refuses two files with one name and version.
  latestVersions(served);
  const agents = new AgentRegistry(served);
  loaded = { agents, store: await openStore(request.db, { readOnly: true }) };
  return { loaded: { files, agents: agents.names } };
}

async function replay(task: TaskRecord): Promise<Verdict> {
  const agent = loaded.agents.forTask(task);
  if (!agent) return { outcome: 'mismatch', reason: `No file has version ${task.version} or higher.` };
  const reason = await checkReplay(agent, task, await loadReplayLog(loaded.store, task), { logger });
  if (reason === undefined) return { outcome: 'fits' };
  const now = await loaded.store.get(task.id);
  return now && !isTerminal(now.state) ? { outcome: 'mismatch', reason } : { outcome: 'ended' };
}
