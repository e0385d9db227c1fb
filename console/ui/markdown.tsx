/**
 * Renders untrusted Markdown. Marked only parses it: the elements are made here, so none of it is ever read as HTML.
 * HTML in it is shown as text, and an image becomes a link, so that nothing is fetched.
 */
import { getDefaults, Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import { h, type ComponentChildren, type JSX } from 'preact';

/** Longer text is shown as it was written. */
const MAX_LENGTH = 100_000;
/** The same goes for a longer paragraph, since parsing its emphasis can take quadratic time. */
const MAX_PARAGRAPH_LENGTH = 3000;
const MAX_DEPTH = 20;

class BoundedLexer extends Lexer {
  override inlineTokens(source: string, tokens: Token[] = []): Token[] {
    if (source.length <= MAX_PARAGRAPH_LENGTH) return super.inlineTokens(source, tokens);
    tokens.push({ type: 'escape', raw: source, text: source });
    return tokens;
  }
}

/** Returns undefined for text that has no formatting, or that is too long or too deeply nested to parse. */
export function renderMarkdown(text: string): ComponentChildren[] | undefined {
  if (text.length > MAX_LENGTH) return undefined;
  try {
    const tokens = new BoundedLexer(getDefaults()).lex(text);
    return tokens.every(isUnformatted) ? undefined : renderAll(tokens, 0);
  } catch {
    return undefined;
  }
}

function isUnformatted(token: Token): boolean {
  if (token.type === 'paragraph') return token.tokens?.every(isUnformatted) ?? true;
  return ['space', 'text', 'html', 'escape'].includes(token.type);
}

function renderAll(tokens: Token[], depth: number): ComponentChildren[] {
  return tokens.map((token) => (depth < MAX_DEPTH ? render(token as MarkedToken, depth) : token.raw));
}

function render(token: MarkedToken, depth: number): ComponentChildren {
  const inner = (tokens: Token[]): ComponentChildren[] => renderAll(tokens, depth + 1);
  switch (token.type) {
    case 'paragraph':
      return <p>{inner(token.tokens)}</p>;
    case 'heading':
      // The page and its panels have the first two levels.
      return h(`h${Math.min(token.depth + 2, 6)}`, null, inner(token.tokens));
    case 'blockquote':
    case 'strong':
    case 'em':
    case 'del':
      return h(token.type, null, inner(token.tokens));
    case 'list':
      return token.ordered ? <ol start={Number(token.start)}>{inner(token.items)}</ol> : <ul>{inner(token.items)}</ul>;
    case 'list_item':
      return <li>{inner(token.tokens)}</li>;
    case 'checkbox':
      return token.checked ? '☑ ' : '☐ ';
    case 'table':
      return table(token, inner);
    case 'code':
      return <pre>{token.text}</pre>;
    case 'codespan':
      return <code>{token.text}</code>;
    case 'link':
      return link(token, inner(token.tokens));
    case 'image':
      return link(token, `Image: ${token.text || token.href}`);
    case 'text':
      return token.tokens ? inner(token.tokens) : decodeEntities(token.text);
    case 'html':
      return token.block ? <p>{token.text.trimEnd()}</p> : token.text;
    case 'escape':
      return token.text;
    case 'br':
    case 'hr':
      return h(token.type, null);
    case 'space':
    case 'def':
      return null;
  }
}

/** Any other scheme could run script, and a relative address would lead into the console. */
function link({ href, raw }: Tokens.Link | Tokens.Image, label: ComponentChildren): ComponentChildren {
  const url = decodeEntities(href);
  if (!/^(https?:\/\/|mailto:)/i.test(url)) return raw;
  return (
    <a href={url} title={url} target="_blank" rel="noreferrer">
      {label}
    </a>
  );
}

function table({ header, rows }: Tokens.Table, inner: (tokens: Token[]) => ComponentChildren[]): JSX.Element {
  const row = (cells: Tokens.TableCell[]): JSX.Element => (
    <tr>
      {cells.map((cell) => h(cell.header ? 'th' : 'td', { style: { textAlign: cell.align } }, inner(cell.tokens)))}
    </tr>
  );
  return (
    <table>
      <thead>{row(header)}</thead>
      <tbody>{rows.map(row)}</tbody>
    </table>
  );
}

/** The browser knows the names of the entities. It is given nothing else to parse. */
function decodeEntities(text: string): string {
  return text.replace(/&#?\w{1,32};/g, (entity) => {
    return new DOMParser().parseFromString(`<p>${entity}`, 'text/html').body.textContent;
  });
}
