/** The options of a call that only workflows and proxies give. They are symbols, so that they stay out of the public API. */
import type { Tool } from '../../mcp/index.js';
import type { SubmitEntry } from '../../store/call-entries.js';
import type { CallOptions } from '../api/task.js';
import type { Forwarding } from './forwarding.js';

/** This option says how the call was routed, so that the log can show it. */
export const ROUTING = Symbol('routing');
/** This option names an MCP tool to call in place of an agent. */
export const TOOL = Symbol('tool');
/** With this option, a replay must send what the log records, though the call has a `key`. */
export const MUST_MATCH = Symbol('must match');
/** This option makes the call a proxy's. */
export const FORWARDING = Symbol('forwarding');
export interface RoutedCallOptions extends CallOptions {
  [FORWARDING]?: Forwarding;
  [MUST_MATCH]?: boolean;
  [TOOL]?: Tool;
  [ROUTING]?: Pick<SubmitEntry, 'recipient' | 'intent' | 'rerouted'>;
}
