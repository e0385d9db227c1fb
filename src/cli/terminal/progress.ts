import { readParts } from '../../protocol/content.js';
import { stateName } from '../../protocol/states.js';
import type { StreamResponse } from '../../protocol/types.js';
import { hideStatus, isLive, showStatus } from './screen.js';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME = 100;
/** More than any line shows. */
const KEPT_TEXT = 500;

/** One line on stderr that shows what a task is doing. It draws nothing but at a terminal, and must be stopped. */
export class Progress {
  private readonly started = performance.now();
  private readonly timer = isLive ? setInterval(() => this.draw(), FRAME).unref() : undefined;
  private state = 'waiting';
  private detail = '';
  private frame = 0;

  show(event: StreamResponse): void {
    if ('artifactUpdate' in event) {
      const { name, artifactId } = event.artifactUpdate.artifact;
      this.detail = `receiving ${(name ?? artifactId).slice(0, KEPT_TEXT)}`;
    } else if (!('message' in event)) {
      const { state, message } = ('task' in event ? event.task : event.statusUpdate).status;
      this.state = stateName(state);
      this.detail = readParts(message?.parts ?? []).text.slice(0, KEPT_TEXT);
    }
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
