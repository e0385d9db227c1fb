import { CallFailed, isOverload, isUnconnected } from '../../client/failure.js';
import type { Host } from '../replay/host.js';
import type { RemoteCallee } from './callee.js';
import type { Replicas } from './forwarding.js';

/** With these, a gateway says that the agent behind it is away. */
const GATEWAY_STATUSES = [502, 504];

/** Which of an agent's replicas one exchange talks to. */
export class Route {
  /** Whether the last connection got as far as sending. */
  sent = false;
  private release: (() => void) | undefined;

  constructor(
    private readonly replicas: Replicas,
    private readonly host: Host,
    public replica: string | undefined,
  ) {}

  get callee(): RemoteCallee | undefined {
    return this.replica === undefined ? undefined : this.replicas.callee(this.replica);
  }

  get hasOther(): boolean {
    return this.replica !== undefined && this.replicas.hasOther(this.replica);
  }

  /** Begins a connection. A message that opens a task in `newIn`, a context, may go to any replica. */
  async enter(newIn: string | undefined): Promise<void> {
    this.leave();
    this.sent = false;
    if (newIn !== undefined) this.replica = await this.replicas.choose(newIn, this.host);
    if (this.replica === undefined) throw new CallFailed('transient', 'UNREACHABLE', 'The agent is down.');
    this.release = this.replicas.occupy(this.replica);
  }

  leave(): void {
    this.release?.();
    this.release = undefined;
  }

  failed(error: CallFailed): void {
    this.leave();
    const down = !this.sent || error.reason === 'UNREACHABLE' || GATEWAY_STATUSES.includes(error.status ?? 0);
    if (this.replica !== undefined && down) this.replicas.failed(this.replica, error, this.host);
  }

  /** Whether the agent is away or full, so that the message cannot be what made it fail. A 504 may be the message's doing. */
  isOutage(error: CallFailed): boolean {
    return !this.sent || isUnconnected(error) || error.status === 502 || isOverload(error);
  }
}
