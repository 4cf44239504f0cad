import MarkdownIt, { type Token } from 'markdown-it';
import { type ComponentChild, h, type VNode } from 'preact';
import { useMemo } from 'preact/hooks';

/** Text that nests deeper is shown as it is. The parser would drop some of it, or rendering overflow the stack. */
const MAX_DEPTH = 40;

const parser = new MarkdownIt({ html: false, linkify: true, breaks: true });
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
parser.validateLink = (url) => /^https?:\/\//i.test(url);

/** An agent's Markdown. It goes from tokens straight to elements, so none of it is ever parsed as HTML. */
export function Markdown({ text }: { text: string }): VNode {
  return useMemo(() => <div class="markdown">{contentOf(text)}</div>, [text]);
}

function contentOf(text: string): ComponentChild {
  const tokens = parser.parse(text, {});
  const isTooDeep = ({ level, children }: Token): boolean => level > MAX_DEPTH || (children ?? []).some(isTooDeep);
  return tokens.some(isTooDeep) ? <pre>{text}</pre> : childrenOf(tokens.values());
}

/** Takes tokens up to the one that closes the current element. */
function childrenOf(tokens: Iterator<Token>): ComponentChild[] {
  const children: ComponentChild[] = [];
  for (let { value: token } = tokens.next(); token && token.nesting !== -1; { value: token } = tokens.next()) {
    children.push(token.nesting === 1 ? branchOf(token, childrenOf(tokens)) : leafOf(token));
  }
  return children;
}

function branchOf(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.hidden) return children;
  if (token.tag === 'a') return linkOf(String(token.attrGet('href')), children);
  // The parser's only other attributes are a list's first number and a cell's alignment.
  return h(token.tag, Object.fromEntries(token.attrs ?? []), children);
}

function leafOf(token: Token): ComponentChild {
  switch (token.type) {
    case 'inline':
      return childrenOf((token.children ?? []).values());
    case 'image':
      // Loading an image would tell its host whatever the agent put in the address.
      return linkOf(String(token.attrGet('src')), `[image: ${token.content || 'not loaded'}]`);
    case 'code_inline':
      return <code>{token.content}</code>;
    case 'fence':
    case 'code_block':
      return <pre>{token.content}</pre>;
    case 'softbreak':
    case 'hardbreak':
      return <br />;
    case 'hr':
      return <hr />;
    default:
      return token.content;
  }
}

function linkOf(url: string, children: ComponentChild): VNode {
  return (
    <a href={url} title={url} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}
