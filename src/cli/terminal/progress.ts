import { readParts } from '../../protocol/content.js';
import { stateName } from '../../protocol/states.js';
import type { StreamResponse } from '../../protocol/types.js';
import { hideStatus, isLive, showStatus } from './screen.js';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;
/** The detail is cut to this length, which is more than a terminal's line shows. */
const MAX_DETAIL_LENGTH = 500;

/** A status line on stderr that shows what a task is doing. It is drawn only at a terminal. Call `stop` when done. */
export class Progress {
  private readonly started = performance.now();
  private readonly timer = isLive ? setInterval(() => this.draw(), FRAME_MS).unref() : undefined;
  private state = 'waiting';
  private detail = '';
  private frame = 0;

  show(event: StreamResponse): void {
    if ('artifactUpdate' in event) {
      const { name, artifactId } = event.artifactUpdate.artifact;
      this.detail = `receiving ${(name ?? artifactId).slice(0, MAX_DETAIL_LENGTH)}`;
    } else if (!('message' in event)) {
      const { state, message } = ('task' in event ? event.task : event.statusUpdate).status;
      this.state = stateName(state);
      this.detail = readParts(message?.parts ?? []).text.slice(0, MAX_DETAIL_LENGTH);
    }
  }

  showDownload(name: string, bytes: number, total: number | undefined): void {
    const size = (count: number): string => `${(count / 2 ** 20).toFixed(1)} MiB`;
    this.state = total ? `${Math.floor((100 * bytes) / total)}% of ${size(total)}` : size(bytes);
    this.detail = name.slice(0, MAX_DETAIL_LENGTH);
  }

  stop(): void {
    clearInterval(this.timer);
    hideStatus();
  }

  private draw(): void {
    const seconds = Math.floor((performance.now() - this.started) / 1000);
    const spinner = SPINNER.charAt(this.frame++ % SPINNER.length);
    showStatus(`${spinner} ${seconds} s ${this.state}${this.detail && `: ${this.detail}`}`);
  }
}
