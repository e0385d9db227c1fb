/** `npm run bench`: one agent on Baton and on the official SDK. docs/performance.md gives the method. */
import { Argument, program } from 'commander';
import { report } from './report.js';
import type { Effort, Row, Scenario } from './scenario.js';
import { backlog } from './scenarios/backlog.js';
import { bindings } from './scenarios/bindings.js';
import { kafka } from './scenarios/kafka.js';
import { postgres } from './scenarios/postgres.js';
import { publicMode } from './scenarios/public.js';
import { sleeping } from './scenarios/sleeping.js';
import { startup } from './scenarios/startup.js';
import { streaming } from './scenarios/streaming.js';
import { tasks } from './scenarios/tasks.js';
import { webhooks } from './scenarios/webhooks.js';
import { workflows } from './scenarios/workflows.js';

const SCENARIOS: Record<string, Scenario> = {
  tasks,
  streaming,
  sleeping,
  webhooks,
  backlog,
  startup,
  workflows,
  bindings,
  public: publicMode,
  postgres,
  kafka,
};

const FULL: Effort = { rounds: 5, seconds: 5 };
const QUICK: Effort = { rounds: 1, seconds: 2 };

program
  .name('npm run bench --')
  .description('Measures Baton beside the official SDK. Exits with 1 if an answer is wrong or a target is missed.')
  .addArgument(new Argument('[scenario...]', 'what to measure; by default, everything').choices(Object.keys(SCENARIOS)))
  .option('--quick', 'one short round of each, for a rough figure')
  .parse();

// A signal would skip the exit handlers that stop the servers and remove their stores.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

const effort = program.opts().quick ? QUICK : FULL;
const rows: Row[] = [];
for (const [name, scenario] of Object.entries(SCENARIOS)) {
  if (program.args.length > 0 && !program.args.includes(name)) continue;
  console.error(`Measuring ${name}…`);
  try {
    rows.push(...(await scenario(effort)));
  } catch (error) {
    console.error(`The scenario "${name}" failed. ${(error as Error).message}`);
    process.exitCode = 1;
  }
}

if (rows.length > 0) process.stdout.write(`\n${await report(rows, effort)}`);
if (rows.some(({ target }) => target?.met === false)) process.exitCode = 1;
