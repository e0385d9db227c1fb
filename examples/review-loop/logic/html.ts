/** A few conveniences over parse5's tree. Its serializer does all the escaping. */
import { defaultTreeAdapter as tree, html, parseFragment, type DefaultTreeAdapterTypes as Dom } from 'parse5';

export type Element = Dom.Element;

export interface Page {
  root: Dom.DocumentFragment;
  /** In document order, by location: `input#email`, or `h1[1]` for the first h1 where there is no id to go by. */
  elements: Map<string, Element>;
  errors: { code: string; line: number; column: number }[];
}

export function parse(source: string): Page {
  const errors: Page['errors'] = [];
  const root = parseFragment(source, {
    onParseError: ({ code, startLine, startCol }) => errors.push({ code, line: startLine, column: startCol }),
  });
  const elements = new Map<string, Element>();
  const counts = new Map<string, number>();
  for (const node of descendants(root).filter((each) => tree.isElementNode(each))) {
    const count = (counts.get(node.tagName) ?? 0) + 1;
    counts.set(node.tagName, count);
    const id = attribute(node, 'id');
    const byId = `${node.tagName}#${id}`;
    elements.set(id && !elements.has(byId) ? byId : `${node.tagName}[${count}]`, node);
  }
  return { root, elements, errors };
}

export function select({ elements }: Page, tag: RegExp): [location: string, element: Element][] {
  return [...elements].filter(([, { tagName }]) => tag.test(tagName));
}

/** Scripts, styles and what is `hidden` are left out. */
export function visibleText(parent: Dom.ParentNode): string {
  const shown = (node: Element) => !/^(script|style)$/.test(node.tagName) && attribute(node, 'hidden') === undefined;
  return squeeze(
    descendants(parent, shown)
      .map((node) => (tree.isTextNode(node) ? node.value : ''))
      .join(''),
  );
}

export function squeeze(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

export function attribute({ attrs }: Element, name: string): string | undefined {
  return attrs.find((each) => each.name === name)?.value;
}

export function setAttribute(target: Element, name: string, value: string): void {
  target.attrs = [...target.attrs.filter((each) => each.name !== name), { name, value }];
}

export function element(tag: string, attributes: Record<string, string>, ...children: (Element | string)[]): Element {
  const attrs = Object.entries(attributes).map(([name, value]) => ({ name, value }));
  const made = tree.createElement(tag, html.NS.HTML, attrs);
  for (const child of children) {
    if (typeof child === 'string') tree.insertText(made, child);
    else tree.appendChild(made, child);
  }
  return made;
}

export function descendants(parent: Dom.ParentNode, enter = (_: Element) => true): Dom.ChildNode[] {
  const found: Dom.ChildNode[] = [];
  const stack = parent.childNodes.toReversed();
  for (let node = stack.pop(); node; node = stack.pop()) {
    found.push(node);
    if (tree.isElementNode(node) && enter(node)) for (const child of node.childNodes.toReversed()) stack.push(child);
  }
  return found;
}
