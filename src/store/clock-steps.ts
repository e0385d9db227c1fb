/** What the drivers share for a clock that was set back: see `Store.restoreDue` and `Store.renewLease`. */

/** How many of an agent's waiting tasks are searched for a sign that the clock was set back. */
export const PROBED_TASKS = 1000;

/** A task that is due no later than its last status was queued, answered or handed over, and waits for no timer. */
export const TASK_DUE_AT_ONCE = 'due_at <= status_at';

/** An outbox entry waits for a time only after a failure, and not once an operator has asked for a retry. */
export const ENTRY_DUE_AT_ONCE = 'failures = 0 OR due_at = retried_at';

/**
 * A renewal that moves a lease's expiry back by more than this shows that the clock was set back. The other leases are
 * then cut to end this long after it, which leaves every live node time for a heartbeat.
 */
export const LEASE_STEP_MS = 4000;
