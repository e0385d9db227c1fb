import { checkAgent, LOCAL_CALLEES, type Agent, type Orchestrator } from '../agent/api/define.js';
import type { PackageExports } from './agent-module.js';
import { withSignalsOf } from './callback-urls.js';
import { checkDecisionsAreRead } from './decisions.js';
import { escapeFunctionKeys } from './expression.js';
import { compileSchema, compileSkillSchema } from './json-schemas.js';
import type { Capability } from './routing.js';
import { WORKFLOW_LIMITS, descriptionOf, workflowSchema, type StepSource, type WorkflowSource } from './schema.js';
import { contentOf } from './scope.js';
import { allSteps } from './step-kinds.js';
import { compileBody, idsOf } from './steps.js';
import { suggest } from './suggest.js';
import { loadWorkers, type AgentLoader, type Worker } from './workers.js';
import { YamlFile, type Path } from './yaml-file.js';

/** Compiles a workflow file to an agent, or throws one error that lists all its mistakes. It sends no request. */
export async function compileWorkflow(
  fileName: string,
  load: AgentLoader,
  packageExports: PackageExports,
): Promise<Agent> {
  const file = await YamlFile.read(fileName);
  const source = file.parse(workflowSchema);
  const steps = allSteps(source.steps);
  if (steps.length > WORKFLOW_LIMITS.steps) {
    file.report(
      ['steps'],
      `a file has at most ${WORKFLOW_LIMITS.steps} steps. Move some to a workflow that is its worker.`,
    );
    file.throwIfMistakes();
  }
  const directoryWorkers = source.directory
    ? await (await import('./directory-workers.js')).openDirectoryWorkers(source, file, packageExports)
    : undefined;
  for (const key of ['embeddings', 'threshold'] as const) {
    if (!directoryWorkers && source[key] !== undefined)
      file.report([key], `"${key}" needs a "directory" to search. Add one.`);
  }
  checkIds(source.steps, ['steps'], file, new Set());
  const { version, onError, perContext } = source;
  const versioned = version !== undefined;
  const answers = steps.flatMap(({ id, ask }) => (ask !== undefined && id !== undefined ? `steps.${id}` : []));
  const names = withSignalsOf(source.steps, {
    // Only a versioned file has `task`, so that `{% $ %}` gives in any other what it always has.
    variables: new Set(['input', 'steps', ...(versioned ? ['task'] : [])]),
    taskFields: versioned ? ['version'] : [],
    fromCaller: new Set(['input', 'task', 'index', 'round', ...answers]),
    items: [],
    steps: new Set<string>(),
    allSteps: new Set(idsOf(source.steps, true)),
    depth: 0,
    signals: new Map(),
    receives: steps.flatMap(({ id, receive }) => (receive === undefined ? [] : { id, signal: receive })),
  });
  const fileReads: string[][] = [];
  const context = { file, path: [], names, fileReads };
  const workers = await loadWorkers(source.name, source.workers ?? [], context, load);
  const capabilities = await capabilitiesOf(source, workers, file);
  const body = compileBody(source, { ...context, capabilities, directoryWorkers, versioned });
  checkDecisionsAreRead(source.steps, fileReads, file);

  const agent: Orchestrator = {
    name: source.name,
    description: descriptionOf(source),
    version,
    onError,
    perContext,
    schedules: source.schedules as Agent['schedules'],
    [LOCAL_CALLEES]: workers.flatMap((worker) => worker.agent ?? []),
    async run(task) {
      const input = { text: task.text, data: task.data, files: task.files };
      const values = {
        input: escapeFunctionKeys(input),
        steps: {},
        ...(versioned && { task: { version: task.version } }),
      };
      const execution = { warned: new Set<object>(), upgraded: task.version < (version ?? 0), workerAnswered: false };
      const result = await body({ task, handles: [task], values, defaultInput: input, execution });
      const empty = !result || (result.text === '' && result.data === undefined && result.files.length === 0);
      return empty ? undefined : contentOf(result);
    },
  };
  const input = await compileSkillSchema(source.inputSchema, file, ['inputSchema']);
  const output = await compileSkillSchema(source.outputSchema, file, ['outputSchema']);
  if (input ?? output) {
    // Only a skill has schemas. With no `run` beside it, it also takes the requests that name no skill.
    agent.skills = [{ id: agent.name, description: agent.description, input, output, run: agent.run?.bind(agent) }];
    delete agent.run;
  }
  try {
    checkAgent(agent);
    if (agent[LOCAL_CALLEES]?.some(({ name }) => name === agent.name))
      throw new Error("a worker's agent has this name too. Rename one.");
  } catch (error) {
    file.report(['name'], (error as Error).message);
  }
  file.throwIfMistakes();
  return agent;
}

async function capabilitiesOf(
  source: WorkflowSource,
  workers: Worker[],
  file: YamlFile,
): Promise<Map<string, Capability>> {
  // The names come from the file, not the loaded workers, so that a worker that failed to load is one mistake and not
  // one more for each of its steps.
  const offered = new Set(source.workers?.flatMap((worker) => worker.capabilities));
  if (source.directory) for (const { capability } of allSteps(source.steps)) if (capability) offered.add(capability);
  const settings = new Map(Object.entries(source.capabilities ?? {}));
  for (const name of settings.keys()) {
    if (!offered.has(name))
      file.report(['capabilities', name], `no worker has the capability "${name}". ${suggest(name, offered)}`);
  }
  const capabilities = new Map<string, Capability>();
  for (const name of offered) {
    const { payload, result, ...policy } = settings.get(name) ?? {};
    capabilities.set(name, {
      ...policy,
      name,
      workers: [],
      payload: await compileSchema(payload, file, ['capabilities', name, 'payload']),
      result: await compileSchema(result, file, ['capabilities', name, 'result']),
    });
  }
  for (const worker of workers) {
    for (const name of new Set(worker.capabilities)) capabilities.get(name)?.workers.push(worker);
  }
  return capabilities;
}

function checkIds(steps: StepSource[], path: Path, file: YamlFile, seen: Set<string>): void {
  steps.forEach(({ id, steps: inner = [], parallel = [] }, index) => {
    if (id !== undefined && seen.has(id))
      file.report([...path, index, 'id'], `two steps have the id "${id}". Rename one.`);
    if (id !== undefined) seen.add(id);
    checkIds(inner, [...path, index, 'steps'], file, seen);
    checkIds(parallel, [...path, index, 'parallel'], file, seen);
  });
}
