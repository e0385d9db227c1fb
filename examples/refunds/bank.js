// A stand-in bank. It pays once for each Idempotency-Key, and then calls back until it is heard.
// Usage: node bank.js
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

/** The bank awaits `report` at each stage, so a test can hold it there. */
export async function startBank({ port = 0, report = (line) => console.log(`Bank:     ${line}`) } = {}) {
  const payments = new Map();

  const server = createServer(async (request, response) => {
    const key = request.headers['idempotency-key'];
    const body = await json(request).catch(() => undefined);
    if (!key || !body?.notify) return response.writeHead(400).end();
    if (payments.has(key)) return response.writeHead(202).end();

    const payment = { order: body.order, amount: body.amount, reference: `PAY-${payments.size + 1}` };
    payments.set(key, payment);
    await report(`Paid €${payment.amount}.`);
    response.writeHead(202).end();
    await callBack(body.notify, payment);
  });

  async function callBack(url, { reference }) {
    const headers = { 'content-type': 'application/json', 'idempotency-key': reference };
    do {
      await sleep(200);
      await report('Calling back.');
      const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify({ reference }) }).catch(
        () => {},
      );
      if (response && response.status < 500 && response.status !== 429) return report(`Heard ${response.status}.`);
    } while (server.listening);
  }

  await once(server.listen(port, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, payments, close: () => server.close() };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  console.log(`The bank is at ${(await startBank({ port: 4200 })).url}`);
}
