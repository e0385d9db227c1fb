import { defineAgent, TaskFailed, TaskRejected } from 'baton-a2a';

const PRICES: Record<string, number> = { 'A-17': 40, 'B-42': 480 };
const NEEDS_A_MANAGER = 100;

export default defineAgent({
  name: 'refunds',
  description: 'Refunds an order. Try "Please refund B-42".',
  version: 1,
  onError: 'pause', // If the bank stays down or silent, an operator can resume the task.
  perContext: 'queue', // A second message in a chat waits for the first.

  async run(task) {
    const [order, amount] = Object.entries(PRICES).find(([id]) => task.text.includes(id)) ?? [];
    if (!order || !amount) throw new TaskRejected('Name one of your orders: A-17 or B-42.');
    await task.tag({ order });

    const earlier = await task.conversation();
    if (earlier.some(({ role, text }) => role === 'agent' && text.startsWith(`Refunded ${order}`))) {
      return `${order} has been refunded already.`;
    }

    if (amount > NEEDS_A_MANAGER) {
      await task.progress('A manager is looking at it.');
      const { approved } = await task.approval(`Refund €${amount} for ${order}?`, { key: 'manager', timeout: '2d' });
      if (!approved) throw new TaskRejected('A manager declined the refund.');
    }

    await task.step(
      'pay',
      async ({ idempotencyKey, signal }) => {
        // A crash here repeats the request with the same key, so the bank pays once.
        const response = await fetch(process.env.BANK_URL ?? 'http://127.0.0.1:4200', {
          method: 'POST',
          headers: { 'content-type': 'application/json', 'idempotency-key': idempotencyKey },
          body: JSON.stringify({ order, amount, notify: task.callbackUrl('paid') }),
          signal,
        });
        if (!response.ok) throw new Error(`The bank answered ${response.status}.`);
      },
      { retry: { attempts: 5 } },
    );

    await task.progress('The bank is paying.');
    const { data } = await task.receive('paid', { timeout: '3d' });
    const { reference } = (data ?? {}) as { reference?: string };
    if (!reference) throw new TaskFailed('The bank could not pay.');
    return `Refunded ${order}: €${amount}, with the reference ${reference}.`;
  },
});
