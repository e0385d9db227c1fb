import { Observable, useObserved } from './observable.js';

/** The console's path, such as `/a2a/console/`. The server may be below any prefix, and this script is in `assets/`. */
const BASE = new URL(import.meta.url).pathname.replace(/assets\/[^/]*$/, '');
const current = new Observable(new URL(location.href));

/** The fields of a query string. `href` leaves out those that are empty. */
export type Query = Record<string, string | number | null | undefined>;

/** Builds a path below the console. The segments are escaped, so they may hold any text. */
export function href(segments: string[], query: Query = {}): string {
  const fields = Object.entries(query).flatMap(([key, value]) =>
    value == null || value === '' ? [] : [[key, String(value)]],
  );
  const search = fields.length > 0 ? `?${new URLSearchParams(fields).toString()}` : '';
  return BASE + segments.map(encodeURIComponent).join('/') + search;
}

export function useRoute(): { segments: string[]; query: Record<string, string | undefined> } {
  const { pathname, searchParams } = useObserved(current);
  return {
    segments: pathname.slice(BASE.length).split('/').filter(Boolean).map(decodeURIComponent),
    query: Object.fromEntries(searchParams),
  };
}

/** Changes the URL without adding to the history, for a filter or a selection. */
export function replace(path: string): void {
  current.set(new URL(path, location.href));
  history.replaceState(null, '', path);
}

/** Makes plain links between views work with no page load. */
export function followLinks(): void {
  // A browser resolves the icon's relative address again whenever the page's own changes.
  const icon = document.querySelector<HTMLLinkElement>('link[rel=icon]');
  icon?.setAttribute('href', icon.href);
  addEventListener('popstate', () => current.set(new URL(location.href)));
  addEventListener('click', (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    const link = (event.target as Element).closest('a:not([download], [target])');
    const path = link?.getAttribute('href');
    if (!path?.startsWith(BASE)) return;
    event.preventDefault();
    history.pushState(null, '', path);
    current.set(new URL(location.href));
    scrollTo(0, 0);
  });
}
