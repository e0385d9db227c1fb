import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

const MIDNIGHT = '00:00';

interface Props {
  label: string;
  /** The time in milliseconds, or NaN if the field is empty. */
  time: number;
  change: (time: number | undefined) => void;
}

/** The date and the time are two inputs, because a `datetime-local` input hides a date that has no time yet. */
export function TimeField({ label, time, change }: Props): JSX.Element {
  const [date, clock] = [useRef<HTMLInputElement>(null), useRef<HTMLInputElement>(null)];
  const [problem, setProblem] = useState('');
  const local = localTime(time);
  useLayoutEffect(() => {
    if (!date.current || !clock.current) return;
    // A half-typed date has no value yet, so nothing is overwritten while it is being typed.
    const [inDate, inClock] = [date.current, clock.current].map((input) => input === document.activeElement);
    if (!inDate) date.current.value = local.slice(0, 10);
    if (!inClock && !(inDate && local === '')) clock.current.value = local.slice(11);
    setProblem('');
  }, [local]);

  const typed = (): number => Date.parse(`${date.current?.value ?? ''}T${clock.current?.value || MIDNIGHT}`);
  const check = ({ target }: Event): void => {
    if (clock.current && target === date.current && !isBegun(date.current)) clock.current.value = '';
    const begun = [date, clock].some(({ current }) => isBegun(current));
    if (begun && !(typed() >= 0)) setProblem('Not applied: give a whole date.');
    else setProblem(clock.current?.validity.badInput ? `The time is not whole, so ${MIDNIGHT} applies.` : '');
  };
  return (
    <fieldset class="time-field" onChange={() => change(typed() >= 0 ? typed() : undefined)} onFocusOut={check}>
      <legend>{label}</legend>
      <input ref={date} type="date" aria-label={`${label}: date`} max="9999-12-31" />
      <input ref={clock} type="time" aria-label={`${label}: time`} />
      {problem && <small role="alert">{problem}</small>}
    </fieldset>
  );
}

function isBegun(input: HTMLInputElement | null): boolean {
  return input !== null && (input.value !== '' || input.validity.badInput);
}

function localTime(time: number): string {
  const shifted = new Date(time - new Date(time).getTimezoneOffset() * 60_000);
  return Number.isNaN(shifted.getTime()) ? '' : shifted.toISOString().slice(0, 16);
}
