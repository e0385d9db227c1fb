/** Keeps the rows of a polled list in their places while someone is reading it, so that a click hits what it aimed at. */
import { useReducer, useRef } from 'preact/hooks';
import { isScrolled } from '../scroll.js';

const MAX_REMEMBERED = 20;

/** A page of a list, as the admin API gives it. */
export interface ListPage<T> {
  items: T[];
  next: string | null;
}

export interface SteadyRows<T> extends ListPage<T> {
  /** Whether a row is only keeping its place, and is no longer on the page. */
  isGone: (item: T) => boolean;
  /** Shows the latest rows. It is set only if they differ from those shown. */
  update?: () => void;
}

/** What the latest lists showed. Back returns to a scroll position, which is of use only with the same rows. */
const remembered = new Map<string, ListPage<unknown>>();

/** `list` names the list, with its filters and its page. */
export function useSteadyRows<T>(list: string, latest: ListPage<T>, keyOf: (item: T) => string): SteadyRows<T> {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  const shown = useRef(isScrolled() ? (remembered.get(list) as ListPage<T> | undefined) : undefined);
  const byKey = new Map(latest.items.map((item) => [keyOf(item), item]));
  const held = byKey.size > 0 && shown.current?.items.length && isBeingRead() ? shown.current : latest;
  const page = { items: held.items.map((item) => byKey.get(keyOf(item)) ?? item), next: held.next };
  shown.current = page;
  remember(list, page);

  const update = (): void => {
    shown.current = latest;
    redraw(undefined);
  };
  const differs = page.items.map(keyOf).join() !== latest.items.map(keyOf).join();
  return { ...page, isGone: (item) => !byKey.has(keyOf(item)), update: differs ? update : undefined };
}

function isBeingRead(): boolean {
  return isScrolled() || document.querySelector('tbody:hover, tbody :focus-visible') !== null;
}

function remember(list: string, page: ListPage<unknown>): void {
  remembered.delete(list);
  remembered.set(list, page);
  for (const old of [...remembered.keys()].slice(0, -MAX_REMEMBERED)) remembered.delete(old);
}
