/** The suggestions that the builder understands, each as a change to the element at the issue's location. */
import { defaultTreeAdapter as tree } from 'parse5';
import { attribute, element, setAttribute, type Page } from './html.js';
import type { Issue, Specification } from './schemas.js';

/** Undefined if it does not understand the suggestion, or the specification lacks the words for it. */
export function editFor(
  { location, suggestion }: Issue,
  page: Page,
  { fields, image }: Specification,
): (() => void) | undefined {
  const target = page.elements.get(location);
  const parent = target?.parentNode;
  if (!target || !parent) return undefined;

  const id = attribute(target, 'id');
  const field = fields.find(({ name }) => name === attribute(target, 'name'));
  if (suggestion === 'Add a label.' && field && id) {
    return () => tree.insertBefore(parent, element('label', { for: id }, field.label), target);
  }
  if (suggestion === 'Add alt text.' && image) return () => setAttribute(target, 'alt', image.description);

  const [, tagName] = /^Change it to (h[1-6])\.$/.exec(suggestion) ?? [];
  if (tagName) return () => Object.assign(target, { tagName, nodeName: tagName });

  const [, text] = /^Add the text "(.+)"\.$/s.exec(suggestion) ?? [];
  if (!text) return undefined;
  return () => {
    tree.insertText(target, '  ');
    tree.appendChild(target, element('p', {}, text));
    tree.insertText(target, '\n');
  };
}
