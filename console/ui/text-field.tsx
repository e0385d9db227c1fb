import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

interface Props {
  label: string;
  value?: string;
  placeholder?: string;
  change: (value: string) => void;
}

/** A field of a filter, which applies on Enter or when the focus leaves it. */
export function TextField({ label, value = '', placeholder = 'Any', change }: Props): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  // A `value` attribute would undo the typing whenever a poll redraws the view.
  useLayoutEffect(() => {
    if (input.current) input.current.value = value;
  }, [value]);
  return (
    <label>
      {label}
      <input ref={input} placeholder={placeholder} onChange={(event) => change(event.currentTarget.value.trim())} />
    </label>
  );
}
