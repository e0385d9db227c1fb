/** The builder's craft. It never sees the criteria: a draft is the plainest that fits, and a critique does the rest. */
import { serialize, serializeOuter } from 'parse5';
import { editFor } from './edits.js';
import { attribute, element, parse, select, squeeze, visibleText } from './html.js';
import type { BuildRequest, Component, Specification } from './schemas.js';

export interface Plan {
  steps: string[];
  /** The suggestions that it will not follow. */
  declined: string[];
}

export interface Builder {
  plan(request: BuildRequest, signal: AbortSignal): Plan | Promise<Plan>;
  build(request: BuildRequest, plan: Plan, signal: AbortSignal): Component | Promise<Component>;
}

export function plan({ specification, revise }: BuildRequest): Plan {
  if (!revise) return { steps: partsOf(specification).map((part) => `Add ${part}.`), declined: [] };
  const page = parse(revise.component.html);
  const made: Plan = { steps: [], declined: [] };
  for (const issue of revise.issues) {
    made[editFor(issue, page, specification) ? 'steps' : 'declined'].push(`${issue.location}: ${issue.suggestion}`);
  }
  return made;
}

export function build({ specification, revise }: BuildRequest): Component {
  const { name } = specification;
  if (!revise) return { name, html: draft(specification) };
  const page = parse(revise.component.html);
  for (const issue of revise.issues) editFor(issue, page, specification)?.();
  return { name, html: serialize(page.root) };
}

/** Reads the HTML back, and gives what the specification asks for that is not there. */
export function check({ html }: Component, { title, text, image, fields, button }: Specification): string[] {
  const page = parse(html);
  const shown = visibleText(page.root);
  const values = (tag: RegExp, name: string) => select(page, tag).map(([, found]) => attribute(found, name));
  const names = values(/^input$/, 'name');
  return [
    ...page.errors.map(({ code }) => `valid syntax (${code})`),
    ...[title, text, button].flatMap((words) =>
      words && !shown.includes(squeeze(words)) ? `the text "${words}"` : [],
    ),
    ...(image && !values(/^img$/, 'src').includes(image.src) ? ['the image'] : []),
    ...fields.flatMap(({ name }) => (names.includes(name) ? [] : `the field ${name}`)),
  ];
}

export function evidence({ steps, declined }: Plan, specification: Specification): string {
  return [
    ...(steps.length > 0 ? [`Done: ${steps.join(' ')}`] : []),
    ...(declined.length > 0 ? [`Not done: ${declined.join(' ')}`] : []),
    `Parsed the result, and found ${partsOf(specification).join(', ')}.`,
  ].join(' ');
}

function partsOf({ text, image, fields, button }: Specification): string[] {
  const inputs = fields.map(({ name }) => `the field ${name}`);
  return ['the title', text && 'the text', image && 'the image', ...inputs, button && 'the button'].flatMap(
    (part) => part ?? [],
  );
}

function draft({ name, title, text, image, fields, button }: Specification): string {
  const inputs = fields.map((field) =>
    element('input', {
      id: `${name}-${field.name}`,
      name: field.name,
      type: field.type,
      placeholder: field.label,
      ...(field.required && { required: '' }),
    }),
  );
  const children = [
    element('h1', {}, title),
    text && element('p', {}, text),
    image && element('img', { src: image.src }),
    ...inputs,
    button && element('button', {}, button),
  ];
  const lines = children.flatMap((child) => (child ? ['\n  ', child] : []));
  return serializeOuter(element(inputs.length > 0 ? 'form' : 'section', { id: name }, ...lines, '\n'));
}
