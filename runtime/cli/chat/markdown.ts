import MarkdownIt, { type Token } from 'markdown-it';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { hasColor, paint, type Style } from '../screen.js';
import { plainText } from '../terminal-text.js';

/** Text that nests deeper is shown as it is, since the parser would drop some of it. */
const MAX_DEPTH = 20;
const MIN_WIDTH = 10;
const CELL_GAP = '  ';
const INLINE_STYLES: Record<string, Style> = { strong: 'bold', em: 'italic' };

// A link's definition would be shown nowhere, an entity could name an invisible character, and `C:\*.js` needs its backslash.
const parser = new MarkdownIt({ html: false }).disable(['reference', 'entity', 'text_join']);
parser.validateLink = () => true;
parser.normalizeLink = parser.normalizeLinkText = (url) => url;

/** A token, with those up to the one that closes it. */
interface Node {
  token: Token;
  children: Node[];
}

/** The line at which a text's last block starts. More text can change that block, and none before it. */
export function lastBlockLine(text: string): number {
  return parser.parse(text, {}).findLast(({ level, map }) => level === 0 && map)?.map?.[0] ?? 0;
}

/** Markdown as lines for stdout. Their only escapes are our styles. A line of code stays whole, so that it can be copied. */
export function renderMarkdown(source: string, width: number): string[] {
  const text = plainText(source);
  const tokens = parser.parse(text, {});
  const isTooDeep = ({ level, children }: Token): boolean => level > MAX_DEPTH || (children ?? []).some(isTooDeep);
  return tokens.some(isTooDeep) ? text.trimEnd().split('\n') : blocks(treeOf(tokens.values()), width);
}

function treeOf(tokens: Iterator<Token>): Node[] {
  const nodes: Node[] = [];
  for (let { value: token } = tokens.next(); token && token.nesting !== -1; { value: token } = tokens.next()) {
    nodes.push({ token, children: treeOf(token.nesting === 1 ? tokens : (token.children ?? []).values()) });
  }
  return nodes;
}

function styled(text: string, ...styles: Style[]): string {
  return paint(process.stdout, [text], styles);
}

function blocks(nodes: Node[], width: number, isTight = false): string[] {
  return nodes.flatMap((node, index) => [...(index > 0 && !isTight ? [''] : []), ...block(node, width)]);
}

function block({ token, children }: Node, width: number): string[] {
  switch (token.type) {
    case 'heading_open':
      return wrapped(styled(`${'#'.repeat(Number(token.tag[1]))} `, 'dim') + inline(children, ['bold']), width);
    case 'blockquote_open':
      // The bar is kept for what a request would do and what a tool has printed.
      return blocks(children, width - 2).map((line) => styled('▎ ', 'dim') + line);
    case 'bullet_list_open':
    case 'ordered_list_open': {
      const isTight = children.every((item) =>
        item.children.every((node) => node.token.tag !== 'p' || node.token.hidden),
      );
      return blocks(children, width, isTight);
    }
    case 'list_item_open': {
      const mark = token.info ? `${token.info}${token.markup} ` : '- ';
      const isTight = children.some((node) => node.token.hidden);
      const [first = '', ...rest] = blocks(children, width - mark.length, isTight);
      return [mark + first, ...rest.map((line) => line && ' '.repeat(mark.length) + line)];
    }
    case 'fence':
    case 'code_block': {
      const fence = token.markup || '```';
      const code = token.content.replace(/\n$/, '').split('\n');
      return [styled(fence + token.info, 'dim'), ...code.map((line) => styled(line, 'cyan')), styled(fence, 'dim')];
    }
    case 'hr':
      return [styled('─'.repeat(Math.max(3, Math.min(width, 40))), 'dim')];
    case 'table_open':
      return table(
        children.flatMap((section) => section.children),
        width,
      );
    default:
      return wrapped(inline(children, []), width);
  }
}

/** A long word, such as a path or an address, stays whole. */
function wrapped(text: string, width: number): string[] {
  return wrapAnsi(text, Math.max(width, MIN_WIDTH)).split('\n');
}

/** A table that is too wide becomes a paragraph for each row. */
function table(rows: Node[], width: number): string[] {
  const cells = rows.map((row, index) => row.children.map((cell) => inline(cell.children, index ? [] : ['bold'])));
  const [head = [], ...body] = cells;
  const widths = head.map((_, at) => cells.reduce((most, row) => Math.max(most, stringWidth(row[at] ?? '')), 0));
  const rule = widths.map((columns) => '─'.repeat(columns)).join(CELL_GAP);
  if (rule.length > width && body.length > 0) {
    const paragraphs = body.map((row) => row.map((cell, at) => (head[at] ? `${head[at]}: ${cell}` : cell)).join('\n'));
    return wrapped(paragraphs.join('\n\n'), width);
  }
  const line = (row: string[]): string =>
    row
      .map((cell, at) => cell + ' '.repeat((widths[at] ?? 0) - stringWidth(cell)))
      .join(CELL_GAP)
      .trimEnd();
  return [line(head), styled(rule, 'dim'), ...body.map(line)];
}

function inline(nodes: Node[], styles: Style[]): string {
  return nodes.map((node) => span(node, styles)).join('');
}

function span({ token, children }: Node, styles: Style[]): string {
  const { type, tag, markup, content } = token;
  if (type === 'softbreak' || type === 'hardbreak') return '\n';
  if (type === 'text') return styled(content, ...styles);
  if (type === 'text_special') return styled(markup, ...styles);
  if (type === 'inline') return inline(children, styles);
  if (tag === 'a' || tag === 'img') {
    // The address is spelled out, so that a label cannot pass for another one.
    const address = [token.attrGet('href') ?? token.attrGet('src'), token.attrGet('title')].filter(Boolean).join(' ');
    const label = inline(children, styles);
    return plainText(label) === address ? label : `${label} ${styled(`(${address})`, 'dim')}`;
  }
  // `__init__.py` is more often a name than bold. Without colour, the marks are all that shows a style.
  const style = tag === 'code' ? 'cyan' : markup === '__' ? undefined : INLINE_STYLES[tag];
  const mark = style && hasColor(process.stdout) ? '' : styled(markup, ...styles);
  const inner = style ? [...styles, style] : styles;
  return mark + (tag === 'code' ? styled(content, ...inner) : inline(children, inner)) + mark;
}
