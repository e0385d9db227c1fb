import { connectKafka } from '../../delivery/kafka/connection.js';
import { KafkaCourier } from '../../delivery/kafka/courier.js';
import type { Store } from '../../store/contract.js';
import type { Site } from '../admission.js';
import type { Shutdown } from '../shutdown.js';
import { Inbox } from './inbox.js';
import type { KafkaSettings } from './settings.js';

export interface OpenKafka {
  courier: KafkaCourier;
  /** Once the runtime has started. The inboxes then stop before it. */
  serveInboxes(site: Site): void;
}

export async function openKafka(
  { access, eventsTopic, inboxes }: KafkaSettings,
  store: Store,
  shutdown: Shutdown,
): Promise<OpenKafka> {
  const kafka = await connectKafka(access, [
    eventsTopic,
    ...inboxes.flatMap(({ topic, deadLetterTopic }) => [topic, deadLetterTopic]),
  ]);
  shutdown.last(() => kafka.close());
  return {
    courier: new KafkaCourier(store, kafka.publisher, eventsTopic),
    serveInboxes(site) {
      for (const settings of inboxes) {
        const inbox = new Inbox(site, kafka, settings, eventsTopic);
        shutdown.first(() => inbox.stop());
      }
    },
  };
}
