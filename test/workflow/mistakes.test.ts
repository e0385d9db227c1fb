import { expect, test } from 'vitest';
import { z } from 'zod';
import { workflowSchema } from '../../src/workflow/schema.js';
import { inMemory } from '../support/agents.js';
import { agentFile, load } from './harness.js';

const HEAD = `name: flow
workers:
  - name: critic
    capabilities: [review]
    a2a: { endpoint: 'http://critic.invalid' }
`;
const step = (fields) => `steps:\n  - id: first\n    capability: review\n  - ${fields.replaceAll('\n', '\n    ')}`;
const mistakeIn = (yaml, files?) =>
  load(yaml, files).then(
    () => 'none',
    ({ message }) => message,
  );

test.each([
  ['limit: 4', '"limit" must be a mapping'],
  ['limit: {}', '"limit" needs "concurrency", "rate" or both'],
  ['limit: { concurency: 4 }', 'unknown key "concurency". Did you mean "concurrency"?'],
  ['limit: { concurrency: 0 }', '"concurrency" must be'],
  ['limit: { rate: 5/s }', '"rate" must be a mapping'],
  ['limit: { rate: { count: 5 } }', '"per" '],
  ['limit: { rate: { count: 5, per: 60 } }', '"per" must be a duration with its unit'],
  ['limit: { rate: { count: 5, per: 0s } }', '"per" must be longer than 0'],
])("a worker's %s is refused", async (limit, message) => {
  expect(await mistakeIn(`${HEAD}    ${limit}\nsteps: [{ capability: review }]`)).toContain(`flow.yaml:6: ${message}`);
});

test.each([
  ['capability: reviw', '9: no worker has the capability "reviw". Did you mean "review"?'],
  ['capability: review\ntimout: 2m', '10: unknown key "timout". Did you mean "timeout"?'],
  ['capability: review\ntimeout: 30', '10: "timeout" must be a duration with its unit'],
  ["ask: '{% steps.frist.text %}'", '9: there is no step "frist". Did you mean "first"?'],
  ["ask: '{% $count($$.steps.frist.data) %}'", '9: there is no step "frist"'],
  ["id: me\nask: '{% steps.me.text %}'", '10: the step "me" has no result here'],
  ["ask: '{% inptu.text %}'", '9: the expression reads "inptu", which is not known here. Did you mean "input"?'],
  [
    "ask: '{% steps.first.score %}'",
    '9: steps.first has text, data and files, but no "score". Did you mean "steps.first.data.score"?',
  ],
  ["ask: '{% 1 + %}'", '9: the expression {% 1 + %} is not valid JSONata'],
  ["ask: '{% input.text'", '9: an expression begins with {% and has no closing %}'],
  ['ask: {% input.text %}', '9: put the expression in quotes'],
  ["ask: '{% $eval(input.text) %}'", '9: $eval is not allowed'],
  ['ask: Well?\nif: input.data > 3', `10: "if" must be one expression: '{% input.data > 3 %}'`],
  ["loop: { until: '{% true %}' }\nsteps: [{ ask: Again? }]", '9: "max" is missing: a loop needs a bound'],
  ['loop: { max: 2 }', '9: a step with "loop" needs "steps" beside it'],
  ['ask: Well?\nfail: No.', '10: a step with "ask" cannot have "fail"'],
  ["ask: 'Hi {{ input.text }}'", "9: an expression is written '{% input.text %}'"],
  ['ask: {{ input.text }}', "9: an expression is written '{% input.text %}'"],
  ['ask: Hi ${steps.first.text}', "9: an expression is written '{% steps.first.text %}'"],
  ["ask: '{% $lenght(input.text) %}'", '9: the expression uses $lenght, which is not defined. Did you mean "$length"?'],
  ["ask: '{% $input.text %}'", '9: the expression uses $input, which is not defined. Write "input", with no $.'],
  ['ask: |\n  {% input.text %}\n  and\n  {% inptu.text %}', '12: the expression reads "inptu"'],
  ['capability: review\ninput:', '10: "input" has no value'],
  ['ask: { zip: 01234 }', '9: 01234 would be sent as 1234'],
  ['ask: { id: 12345678901234567890 }', '9: 12345678901234567890 would be sent as 12345678901234567000'],
  ['ask: *urgent*', '9: *urgent* names no anchor'],
  ['id: pasted\nask:\u00a0Well?', '10: this line has a no-break space'],
  ['receive: the payment', '9: "receive" must be a signal\'s name, such as payment-done'],
  ["receive: '{% input.text %}'", '9: "receive" must be a signal\'s name'],
  ['recieve: paid', '9: unknown key "recieve". Did you mean "receive"?'],
  ['receive: paid\nscope: refunds', '10: a step with "receive" cannot have "scope"'],
  ['sleep: 30', '9: "sleep" must be a duration with its unit'],
  ['sleep: soon', '9: "sleep" must be a duration with its unit'],
  ['sleep: 1h\ntimeout: 2h', '10: a step with "sleep" cannot have "timeout"'],
  ['approval:', '9: "approval" has no value'],
  ['approval: Pay?\nscope: head office', '10: "scope" must be one word'],
  ['steps: [{ approval: Pay? }, { capability: review }]', '9: a denial here would change nothing. Give the step an id'],
  [
    'steps:\n- parallel:\n  - { id: go-on, approval: Pay? }\n- capability: review',
    "11: a denial here would change nothing. Put if: '{% steps.`go-on`.data.approved %}'",
  ],
  ['ask: \'{% $callbackUrl("paid") %}\'', '9: no step receives the signal "paid". Add a step with "receive: paid".'],
  [
    'steps: [{ ask: \'{% $callbackUrl("payd") %}\' }, { receive: paid }]',
    '9: no step receives the signal "payd". Did you mean "paid"?',
  ],
  [
    'steps: [{ ask: \'{% $callbackUrl("paid") %}\' }, { forEach: [1], steps: [{ receive: paid }] }]',
    '9: each item of a forEach has its own URL for "paid"',
  ],
  ["ask: '{% $callbackUrl(paid) %}'", '9: $callbackUrl takes the name of a signal, in quotes'],
  ['ask: \'{% $map(["a"], $callbackUrl) %}\'', '9: $callbackUrl takes the name of a signal, in quotes'],
  ['ask: \'{% $callbackURL("a") %}\'', '9: the expression uses $callbackURL, which is not defined. Did you mean'],
  ["ask: '{% steps.first.headers %}'", '9: steps.first has text, data and files, but no "headers"'],
  ['id: idle', '9: this step does nothing'],
  ['id: first\nask: Well?', '9: two steps have the id "first"'],
])('a step with %j', async (fields, expected) => {
  expect(await mistakeIn(HEAD + step(fields))).toContain(`flow.yaml:${expected}`);
});

test.each([
  [
    'a2a: { endpoint: b.invalid, auth: { type: bearer, tokenConfigKey: no.such } }',
    'the secret "no.such" is missing. Set the variable NO_SUCH.',
  ],
  [
    "a2a: { endpoint: 'http://critic.invalid/', auth: { type: bearer, tokenConfigKey: path } }",
    '"second" shares its endpoint with "critic", but not its credentials',
  ],
  ['a2a: { endpoint: b.invalid, auth: { type: basic } }', '"type" must be one of: none, bearer, api-key, oauth2'],
  ["a2a: { endpoint: 'ftp://b.invalid' }", '"ftp://b.invalid" is not the http or https URL'],
  ['agent: missing.ts', 'missing.ts does not exist'],
  ['agent: flow.yaml', 'flow.yaml would be its own worker'],
  ['', 'the worker "second" needs either "a2a"'],
])('a worker with %j', async (fields, expected) => {
  const yaml = `${HEAD}  - { name: second, capabilities: [other], ${fields} }\nsteps: [{ capability: other }]`;
  expect(await mistakeIn(yaml)).toContain(`flow.yaml:6: ${expected}`);
});

test('every mistake is reported at once, in the order of the file', async () => {
  const yaml = `${HEAD}steps: [{ capability: nope }]\ncapabilities:\n  review: { payload: { tpye: object } }`;
  expect((await mistakeIn(yaml)).split('\n')).toEqual([
    expect.stringMatching(/^flow.yaml:6: no worker/),
    expect.stringMatching(/^flow.yaml:8: this is not a valid JSON Schema.*tpye/),
  ]);
});

test.each([
  "'{% ($twice := function($n) { $n * 2 }; $twice($count($$.input.files))) %}'",
  "'{% input.data.a@$a.b#$i[$i > 0]#$j.[$a, $i, $j] %}'",
  "'{% ($callbackUrl := input.text; $callbackUrl) %}'",
  "'Fill in {{ user.name }}'",
  '{ a: null, b: 0, c: 0.5, d: 1e21 }',
])('%s is no mistake', async (question) => {
  expect(await mistakeIn(HEAD + step(`ask: ${question}`))).toBe('none');
});

test('fields inside data may have any name', async () => {
  expect(await mistakeIn(HEAD + step('ask: \'{% input.data.list[steps.other = 1].{ "a": name } %}\''))).toBe('none');
});

test.each([
  ['CRLF and a byte-order mark', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['lone CRs', (text) => text.replaceAll('\n', '\r')],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
])('a file with %s reads the same', async (_, save) => {
  const yaml =
    'name: flow\nworkers: [{ name: e, capabilities: [e], agent: .\\e.ts }]\nsteps:\n  - capability: e\n    input: |\n      café\n      {% input.text %}\n';
  const agent = await load(save(yaml), { 'e.ts': agentFile('e', '(task) => task.text') });
  expect((await inMemory(agent).send('go')).text).toBe('café\ngo\n');
});

test('a file in a legacy encoding is refused, by its line', async () => {
  expect(await mistakeIn(Buffer.from('name: flow\nsteps: [{ ask: café }]', 'latin1'))).toContain(
    'flow.yaml:2: this is not UTF-8',
  );
});

test.each([
  ...['"2"', '1.2.0', '1.5', 'v2', '0', '-1', 'true', '', '1e30'].map((value) => [
    `version: ${value}`,
    '"version" must be a whole number from 1 up, with no quotes or dots',
  ]),
  ['onError: retry', '"onError" must be one of: fail, pause'],
  ['perContext: serial', '"perContext" must be one of: parallel, queue, interrupt'],
  ['on_error: pause', 'unknown key "on_error". Did you mean "onError"?'],
  ["output: '{% task.version %}'", 'the expression reads task.version, but the file has no "version"'],
  ["output: '{% task.id %}'\nversion: 1", 'task has version, but no "id"'],
])('%s is refused by its line', async (line, message) => {
  expect(await mistakeIn(`name: flow\n${line}\nsteps: [{ ask: Well? }]`)).toContain(`flow.yaml:2: ${message}`);
});

test('a version may be written 2.0, and an item may still be called task', async () => {
  const steps = "steps: [{ forEach: [{ id: 7 }], as: task, steps: [{ if: false, ask: x }], output: '{% task.id %}' }]";
  const agent = await load(`name: flow\nversion: 2.0\n${steps}`);
  expect([agent.version, (await inMemory(agent).send('go')).data]).toEqual([2, [7]]);
});

test('the JSON Schema for editors is up to date', async () => {
  const schema = z.toJSONSchema(workflowSchema, { io: 'input', target: 'draft-7' });
  await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot('../../schema/workflow.json');
});
