import { Runtime, type RuntimeOptions } from '../runtime/runtime.js';
import { CancelCourier } from './cancels.js';
import { Dispatcher } from './dispatcher.js';
import { WebhookCourier } from './webhooks.js';

/** Starts a runtime with its deliveries. Stopping the runtime stops those too. */
export async function startNode(options: RuntimeOptions): Promise<Runtime> {
  const runtime = new Runtime(options);
  const couriers = {
    webhook: new WebhookCourier(runtime.store, runtime.clock, runtime.guard),
    cancel: new CancelCourier(runtime),
  };
  await runtime.start(new Dispatcher(runtime, couriers));
  return runtime;
}
