import { Observable, useObserved } from './observable.js';
import { enterHistoryEntry } from './scroll.js';

/** The console's path, such as `/a2a/console/`. The server may be below any prefix, and this script is in `assets/`. */
const BASE = new URL(import.meta.url).pathname.replace(/assets\/[^/]*$/, '');
const current = new Observable(new URL(location.href));

/** The fields of a query string. `href` leaves out those that are empty, and repeats those that are lists. */
export type Query = Record<string, string | string[] | number | null | undefined>;

/** Builds a path below the console. The segments are escaped, so they may hold any text. */
export function href(segments: string[], query: Query = {}): string {
  const fields = Object.entries(query).flatMap(([key, value]) =>
    [value].flat().flatMap((each) => (each == null || each === '' ? [] : [[key, String(each)]])),
  );
  const search = fields.length > 0 ? `?${new URLSearchParams(fields).toString()}` : '';
  return BASE + segments.map(encodeURIComponent).join('/') + search;
}

interface Route {
  segments: string[];
  query: Record<string, string | undefined>;
  /** Lists the values of a field that may be repeated. */
  all: (field: string) => string[];
}

export function useRoute(): Route {
  const { pathname, searchParams } = useObserved(current);
  return {
    segments: pathname.slice(BASE.length).split('/').filter(Boolean).map(decode),
    query: Object.fromEntries(searchParams),
    all: (field) => searchParams.getAll(field),
  };
}

/** A segment that someone typed may have a `%` that escapes nothing. It then stands for itself. */
function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

export function navigate(path: string): void {
  history.pushState(null, '', path);
  showCurrentEntry();
}

function showCurrentEntry(): void {
  enterHistoryEntry();
  current.set(new URL(location.href));
}

/** Changes the URL without adding to the history, for a filter or a selection. */
export function replace(path: string): void {
  current.set(new URL(path, location.href));
  history.replaceState(history.state, '', path);
}

/** Makes plain links between views work with no page load. */
export function followLinks(): void {
  // A browser resolves the icon's relative address again whenever the page's own changes.
  const icon = document.querySelector<HTMLLinkElement>('link[rel=icon]');
  icon?.setAttribute('href', icon.href);
  addEventListener('popstate', showCurrentEntry);
  addEventListener('click', (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    const link = (event.target as Element).closest('a:not([download], [target])');
    const path = link?.getAttribute('href');
    if (!path?.startsWith(BASE)) return;
    event.preventDefault();
    navigate(path);
  });
}
