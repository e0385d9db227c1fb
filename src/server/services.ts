import type { Node } from '../node/index.js';
import type { Logger } from '../util/logger.js';
import type { Cards } from './cards/cards.js';
import type { Settings } from './config/settings.js';
import type { Downloads } from './files/downloads.js';
import type { Monitor } from './observe/monitor.js';

/** What a server's bindings share. */
export interface ServerServices {
  settings: Settings;
  node: Node;
  cards: Cards;
  logger: Logger;
  monitor: Monitor;
  downloads: Downloads;
}
