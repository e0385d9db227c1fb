import type { JSX } from 'preact';

interface Props {
  label: string;
  value?: string;
  options: string[];
  /** The name of the empty choice. */
  none?: string;
  change: (value: string) => void;
}

/** A value that is not among the options is added to them, since it may have come from the address. */
export function Select({ label, value = '', options, none = 'Any', change }: Props): JSX.Element {
  return (
    <label>
      {label}
      <select value={value} onChange={(event) => change(event.currentTarget.value)}>
        {[...new Set(['', ...options, value])].map((option) => (
          <option key={option} value={option}>
            {option || none}
          </option>
        ))}
      </select>
    </label>
  );
}
