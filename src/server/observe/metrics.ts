/**
 * Prometheus metrics. Label values come from Baton or from agents' names, so their number is bounded. An agent may let
 * its caller name a model, so those labels are capped.
 */
import type { IncomingMessage, ServerResponse } from 'node:http';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { stateName } from '../../protocol/states.js';
import type { Store, Written } from '../../store/contract.js';
import type { TokenUsage } from '../../store/entries.js';
import { usageOf } from '../../timeline/tokens.js';
import { hostInUrl, listen } from '../http/listener.js';
import { isLoopback, nonLocalRequestError } from '../http/local.js';
import type { Shutdown } from '../shutdown.js';
import { ScheduleGauges } from './schedule-gauges.js';
import { TaskGauges } from './task-gauges.js';

const BUCKETS_SECONDS = [0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300, 3600];
/** How many models of one agent get a label of their own, and how long it may be. */
const MODEL_LABELS = { count: 20, length: 100 };

interface MetricOptions {
  name: string;
  help: string;
  labelNames: string[];
  registers: Registry[];
}

export class Metrics {
  private readonly registry = new Registry();
  readonly requests = this.histogram('request', 'Requests, to the end of the answer.', 'binding operation outcome');
  readonly openRequests = new Gauge(this.describe('open_requests', 'Requests and streams under way.'));
  readonly writeFailures = this.counter('store_write_failures', 'Writes to a task that the store failed.');
  private readonly accepted = this.counter('tasks_accepted', 'Tasks that were stored.', 'agent');
  private readonly recovered = this.counter('tasks_recovered', 'Tasks resumed after a lost claim.', 'agent');
  private readonly tasks = this.histogram('task', 'Tasks, from acceptance to their end.', 'agent state');
  private readonly steps = this.histogram('step', 'Attempts at steps.', 'agent outcome');
  private readonly calls = this.counter('call_events', 'What happened in calls to other agents.', 'agent event');
  private readonly tokens = this.counter('model_tokens', 'Tokens of calls of models.', 'agent model direction');
  private readonly modelsByAgent = new Map<string, Set<string>>();
  private taskGauges: TaskGauges | undefined;
  private scheduleGauges: ScheduleGauges | undefined;

  private constructor(readonly url: string) {
    collectDefaultMetrics({ register: this.registry });
  }

  static async open(options: { port: number; host?: string }, shutdown: Shutdown): Promise<Metrics> {
    // An empty host gets the default too, because Node would take it to mean every address.
    const host = options.host || '127.0.0.1';
    const listener = await listen(host, options.port);
    shutdown.last(() => listener.close());
    const metrics = new Metrics(`${listener.url}/metrics`);
    const local = isLoopback(hostInUrl(host));
    listener.answerWith((request, response) => {
      const error = local ? nonLocalRequestError(request) : undefined;
      if (error) response.writeHead(error.status).end(`${error.message}\n`);
      else metrics.handleScrape(request, response).catch(() => response.writeHead(500).end());
    });
    return metrics;
  }

  /** Adds the gauges that each scrape reads from the store. */
  countTasksIn(store: Store): void {
    const gauge = (name: string, help: string, labels?: string): Gauge => new Gauge(this.describe(name, help, labels));
    this.taskGauges = new TaskGauges(store, gauge);
    this.scheduleGauges = new ScheduleGauges(store, gauge);
  }

  /** Updates the metrics from the log entries of one commit. */
  written({ task: { agent, createdAt }, entries }: Written): void {
    for (const { at, entry } of entries) {
      const usage = usageOf(entry);
      if (usage) this.countTokens(agent, usage);
      switch (entry.type) {
        case 'accepted':
          this.accepted.inc({ agent });
          break;
        case 'recovered':
          this.recovered.inc({ agent });
          break;
        case 'call':
          this.calls.inc({ agent, event: entry.event });
          break;
        case 'ended':
          this.tasks.observe({ agent, state: stateName(entry.state) }, (at - createdAt) / 1000);
          break;
        case 'result':
        case 'attempt':
          // A kept result was counted when the task that is being retried made it.
          if (entry.startedAt === undefined || 'kept' in entry) break;
          this.steps.observe({ agent, outcome: entry.error ? 'error' : 'ok' }, (at - entry.startedAt) / 1000);
          break;
        // No metric counts the other types.
        case 'working':
        case 'question':
        case 'answer':
        case 'artifact':
        case 'chunk':
        case 'noted':
        case 'timer':
        case 'held':
        case 'executing':
        case 'cause':
        case 'paused':
        case 'resumed':
        case 'inherited':
        case 'tagged':
        case 'printed':
        case 'signal':
        case 'receiving':
        case 'callback':
        case 'limited':
        case 'woken':
        case 'approval':
        case 'follow-up':
          break;
      }
    }
  }

  private countTokens(agent: string, usage: TokenUsage): void {
    const models = this.modelsByAgent.get(agent) ?? new Set();
    const name = usage.model.slice(0, MODEL_LABELS.length);
    if (models.size < MODEL_LABELS.count) this.modelsByAgent.set(agent, models.add(name));
    const model = models.has(name) ? name : 'other';
    for (const [direction, count] of Object.entries({ input: usage.inputTokens, output: usage.outputTokens })) {
      // A counter throws at a negative number, which an endpoint could report.
      if (Number.isFinite(count) && count >= 0) this.tokens.inc({ agent, model, direction }, count);
    }
  }

  private async handleScrape({ url = '' }: IncomingMessage, response: ServerResponse): Promise<void> {
    if (url.split('?', 1)[0] !== '/metrics') return void response.writeHead(404).end('GET /metrics\n');
    await Promise.all([this.taskGauges?.refresh(), this.scheduleGauges?.refresh()]);
    const text = await this.registry.metrics();
    response.writeHead(200, { 'content-type': this.registry.contentType }).end(text);
  }

  private counter(name: string, help: string, labels?: string): Counter {
    return new Counter(this.describe(`${name}_total`, help, labels));
  }

  private histogram(name: string, help: string, labels: string): Histogram {
    return new Histogram({ ...this.describe(`${name}_duration_seconds`, help, labels), buckets: BUCKETS_SECONDS });
  }

  private describe(name: string, help: string, labels?: string): MetricOptions {
    return { name: `baton_${name}`, help, labelNames: labels?.split(' ') ?? [], registers: [this.registry] };
  }
}
