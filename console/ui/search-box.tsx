import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { useTaskFilter } from '../data/task-filter.js';
import { href, navigate } from '../router.js';

/** Searches all tasks, whatever view and filters are open. */
export function SearchBox(): JSX.Element {
  const { search = '' } = useTaskFilter();
  const [text, setText] = useState(search);
  useEffect(() => setText(search), [search]);
  const submit = (event: Event): void => {
    event.preventDefault();
    navigate(href(['tasks'], { search: text.trim() }));
  };
  return (
    <form class="search" role="search" onSubmit={submit}>
      <input
        type="search"
        aria-label="Find a task"
        placeholder="Find a task by id, caller or tag"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
    </form>
  );
}
