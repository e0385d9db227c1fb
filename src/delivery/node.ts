import { Runtime, type RuntimeOptions } from '../runtime/runtime.js';
import { CancelCourier } from './cancels.js';
import type { Courier } from './courier.js';
import { Dispatcher } from './dispatcher.js';
import { WebhookCourier } from './webhooks.js';

/** Starts a runtime with its deliveries. Stopping the runtime stops those too. */
export async function startNode(options: RuntimeOptions, kafka?: Courier): Promise<Runtime> {
  const runtime = new Runtime({ ...options, publishes: kafka !== undefined });
  const couriers = {
    webhook: new WebhookCourier(runtime.store, runtime.clock, runtime.guard),
    cancel: new CancelCourier(runtime),
    ...(kafka && { kafka }),
  };
  await runtime.start(new Dispatcher(runtime, couriers));
  return runtime;
}
