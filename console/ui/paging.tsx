/** The controls of a list that is polled and has pages. */
import type { JSX } from 'preact';
import { href, useRoute } from '../router.js';

/** A cursor leads only onward, so the address has that of each page on the way here. The last is this page's. */
export function useCursor(): string | undefined {
  return useRoute().all('page').at(-1);
}

const BY_AGE = ['Newest', 'Newer', 'Older'] as const;

export function Pages(props: { next?: string | null; names?: readonly [string, string, string] }): JSX.Element {
  const { next, names: [first, back, onward] = BY_AGE } = props;
  const { segments, query, all } = useRoute();
  const fields = Object.fromEntries(Object.keys(query).map((name) => [name, all(name)]));
  const cursors = all('page');
  const link = (name: string, page: string[]): JSX.Element => (
    <a class="button" href={href(segments, { ...fields, page })}>
      {name}
    </a>
  );
  return (
    <nav class="cluster pages" aria-label="Pages">
      {cursors.length > 1 && link(first, [])}
      {cursors.length > 0 && link(back, cursors.slice(0, -1))}
      {next && link(onward, [...cursors, next])}
    </nav>
  );
}

/** Offers the latest rows of a list that `useSteadyRows` holds. It floats, so that it moves no row either. */
export function Outdated({ update }: { update?: () => void }): JSX.Element | undefined {
  return (
    update && (
      <button type="button" class="outdated primary" onClick={update}>
        The list has changed. Update it
      </button>
    )
  );
}
