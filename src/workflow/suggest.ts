import { closest, distance } from 'fastest-levenshtein';

const MAX_LISTED = 15;
/** To compare two names takes the product of their lengths. */
const MAX_COMPARED = 100;

/** A sentence to follow a complaint about a name: the likely one, or else all that there are. */
export function suggest(given: string, known: Iterable<string>): string {
  const names = new Map(Array.from(known, (name) => [name.toLowerCase(), name]));
  if (names.size === 0) return 'There is none to choose from here.';
  const start = given.slice(0, MAX_COMPARED).toLowerCase();
  const nearest = closest(start, [...names.keys()]);
  if (distance(start, nearest) <= Math.max(2, start.length / 3)) {
    return `Did you mean ${JSON.stringify(names.get(nearest))}?`;
  }
  return `Choose from: ${[...names.values()].slice(0, MAX_LISTED).join(', ')}.`;
}
