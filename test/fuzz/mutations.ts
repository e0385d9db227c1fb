/** Valid input with a few things wrong. Purely random input would be refused at the first field. */
import fc from 'fast-check';

const ODD_KEYS = ['__proto__', 'constructor', 'prototype', 'toString', 'valueOf', 'toJSON', 'then', 'length', '0', ''];
const ODD_TEXTS = [
  ...ODD_KEYS,
  ...['\0', 'a\0b', '\ud800', 'a\udc00', '\ufeff', '\u2028', '\r\n', '\x1b[2J', ' ', '😀', 'é', 'İ', 'x'.repeat(300)],
  ...['%', '%00', "'", '"', '\\', '$&', '*', '-1', '1e3', 'true', 'null', '9'.repeat(30)],
  ...['http://', 'http://[', 'http://a.invalid:99999', 'http://u:p@a.invalid', 'https://é.invalid/%', '//', 'data:,'],
  ...['0000-01-01T00:00:00+23:59', '9999-12-31T23:59:59.999999999-23:59', '2030-02-30T00:00:00Z'],
];
/** Numbers that a file can hold and JavaScript cannot. `unquoteNumbers` makes them so. */
const ODD_NUMERALS = ['1e999', '-1e999', '1e-999', '-0', '9007199254740993'].map((numeral) => `NUMERAL${numeral}`);
const ODD_NUMBERS = [0, 1, -1, 0.5, 2 ** 31 - 1, 2 ** 31, 2 ** 53, 1e308, ...ODD_NUMERALS];

const oddText = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom(...ODD_TEXTS) },
  fc.string({ unit: 'binary', maxLength: 6 }),
);

export function unquoteNumbers(text) {
  return text.replace(/(?<=[:,[ ]|^)("?)NUMERAL([-\de]+)\1(?=[\n,\]}]|$)/g, '$2');
}

export function toJson(value) {
  return unquoteNumbers(JSON.stringify(value));
}

/** One of `samples` after a few edits. `words` are more keys and texts that mean something to the reader. */
export function mutated(samples, words = []) {
  const own = samples.flatMap(placesIn);
  const key = fc.oneof(fc.constantFrom(...ODD_KEYS), fc.constantFrom(...own.map(({ key }) => key), ...words), oddText);
  const text = fc.oneof(oddText, fc.constantFrom('', ...words));
  const scalar = fc.oneof(text, fc.constantFrom(...ODD_NUMBERS), fc.constantFrom(null, true, false));
  const value = fc.oneof(
    { weight: 3, arbitrary: scalar },
    fc.constantFrom(...own.map(({ holder, key }) => holder[key])),
    fc.array(scalar, { maxLength: 2 }),
    fc.array(fc.tuple(key, scalar), { maxLength: 2 }).map(Object.fromEntries),
  );
  const edit = fc.record({ kind: fc.constantFrom(...Object.keys(EDITS)), at: anywhere, key, text, value });
  return fc
    .tuple(fc.noBias(fc.constantFrom(...samples)), fc.array(edit, { minLength: 1, maxLength: 3 }))
    .map(([sample, edits]) => edits.reduce(applyEdit, sample));
}

/** A text after a few cuts and insertions. */
export function spliced(texts, words) {
  const splice = fc.tuple(anywhere, fc.constantFrom(0, 0, 1, 8), fc.oneof(fc.constantFrom(...words), oddText));
  return fc.tuple(texts, fc.array(splice, { minLength: 1, maxLength: 3 })).map(([text, splices]) =>
    splices.reduce((whole, [at, cut, insert]) => {
      // Every other one goes where a word begins.
      const starts = [...whole.matchAll(/(?<=^|\s)\S/g)];
      const start = at % 2 ? at % (whole.length + 1) : (starts[(at / 2) % starts.length]?.index ?? 0);
      return whole.slice(0, start) + insert + whole.slice(start + cut);
    }, text),
  );
}

const anywhere = fc.noBias(fc.nat(99_999));

const EDITS = {
  replace: (holder, key, { value }) => put(holder, key, value),
  retype: (holder, key, { text }) => put(holder, key, text),
  extend: (holder, key, { text }) => put(holder, key, typeof holder[key] === 'string' ? holder[key] + text : null),
  wrap: (holder, key, edit) => put(holder, key, edit.at % 2 ? [holder[key]] : { [edit.key]: holder[key] }),
  add: (holder, _, { key, value }) => put(holder, Array.isArray(holder) ? holder.length : key, value),
  remove: (holder, key) => (Array.isArray(holder) ? holder.splice(key, 1) : Reflect.deleteProperty(holder, key)),
  rename(holder, key, edit) {
    if (Array.isArray(holder)) return holder.push(holder[key]);
    const value = holder[key];
    Reflect.deleteProperty(holder, key);
    put(holder, edit.at % 2 ? edit.key : key.replace(/[A-Z]/g, '_$&').toLowerCase(), value);
  },
};

function applyEdit(tree, edit) {
  const copy = JSON.parse(JSON.stringify(tree));
  const places = placesIn(copy);
  if (places.length === 0) return copy;
  const { holder, key } = places[edit.at % places.length];
  EDITS[edit.kind](holder, key, edit);
  return copy;
}

/** Assignment would take `__proto__` for the prototype. */
function put(holder, key, value = null) {
  Object.defineProperty(holder, key, { value, enumerable: true, writable: true, configurable: true });
}

function placesIn(holder) {
  if (typeof holder !== 'object' || holder === null) return [];
  return Object.keys(holder).flatMap((key) => [{ holder, key }, ...placesIn(holder[key])]);
}
