/** The reviewer's judgement. It sees only the HTML and the criteria. */
import { attribute, descendants, parse, select, squeeze, visibleText, type Page } from './html.js';
import type { Criterion, Issue, ReviewRequest, Verdict } from './schemas.js';

export type Reviewer = (request: ReviewRequest, signal: AbortSignal) => Verdict | Promise<Verdict>;

type Finding = Omit<Issue, 'severity'>;

export function review({ component, criteria }: ReviewRequest): Verdict {
  const page = parse(component.html);
  const issues: Issue[] = [
    ...page.errors.slice(0, 20).map(({ code, line, column }) => ({
      issue: `The HTML has a syntax error: ${code}.`,
      location: `line ${line}, column ${column}`,
      severity: 'blocking' as const,
      suggestion: 'Correct the syntax.',
    })),
    ...criteria.flatMap((criterion) =>
      judge(page, criterion).map((found) => ({ ...found, severity: criterion.severity })),
    ),
  ];
  return { approved: issues.every(({ severity }) => severity !== 'blocking'), issues };
}

function judge(page: Page, criterion: Criterion): Finding[] {
  const [whole = 'component'] = page.elements.keys();
  switch (criterion.rule) {
    case 'labelled_fields':
      return unlabelled(page).map((location) => ({
        issue: 'The field has no label.',
        location,
        suggestion: 'Add a label.',
      }));
    case 'image_alt':
      return select(page, /^img$/)
        .filter(([, image]) => !attribute(image, 'alt')?.trim())
        .map(([location]) => ({ issue: 'The image has no alt text.', location, suggestion: 'Add alt text.' }));
    case 'heading_level': {
      const wanted = `h${criterion.level}`;
      const [location, heading] = select(page, /^h[1-6]$/)[0] ?? [];
      if (!location || !heading) {
        return [{ issue: 'There is no heading.', location: whole, suggestion: `Add an ${wanted}.` }];
      }
      if (heading.tagName === wanted) return [];
      const issue = `The first heading is an ${heading.tagName}, not an ${wanted}.`;
      return [{ issue, location, suggestion: `Change it to ${wanted}.` }];
    }
    case 'contains_text': {
      const text = squeeze(criterion.text);
      if (visibleText(page.root).includes(text)) return [];
      return [{ issue: `The text "${text}" is not shown.`, location: whole, suggestion: `Add the text "${text}".` }];
    }
    case 'max_elements': {
      const { size } = page.elements;
      if (size <= criterion.count) return [];
      const issue = `It has ${size} elements, and may have ${criterion.count}.`;
      return [{ issue, location: whole, suggestion: `Remove ${size - criterion.count} of them.` }];
    }
  }
}

/** A label names its field or encloses it. A placeholder is no label: it goes when the user types. */
function unlabelled(page: Page): string[] {
  const labels = select(page, /^label$/).flatMap(([, label]) => (visibleText(label) ? [label] : []));
  const named = new Set(labels.flatMap((label) => attribute(label, 'for') || []));
  const enclosed = new Set(labels.flatMap((label) => descendants(label)));
  return select(page, /^(input|select|textarea)$/)
    .filter(([, field]) => !/^(hidden|submit|reset|button|image)$/i.test(attribute(field, 'type') ?? ''))
    .filter(([, field]) => !attribute(field, 'aria-label')?.trim())
    .filter(([, field]) => !enclosed.has(field) && !named.has(attribute(field, 'id') ?? ''))
    .map(([location]) => location);
}
