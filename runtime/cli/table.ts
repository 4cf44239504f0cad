import { homedir } from 'node:os';
import { sep } from 'node:path';
import prettyMs from 'pretty-ms';
import stringWidth from 'string-width';
import type { Screen, Span } from './screen.js';
import { clip, exactText, jsonLine } from './terminal-text.js';

/** How to list some items for people. */
export interface Listing<Item> {
  headings: string[];
  row(item: Item): (string | Span)[];
  /** The note for a list with nothing in it. */
  empty: string;
  /** Which end of the last column gives way on a narrow terminal. Default: `end`. */
  cut?: 'start' | 'end';
}

const GAP = 2;
const MIN_LAST_WIDTH = 16;

/** Lists items on stdout, as a JSON array or as a table. */
export function printList<Item>(
  screen: Screen,
  items: Item[],
  json: boolean | undefined,
  listing: Listing<Item>,
): void {
  if (json) screen.write(jsonLine(items));
  else if (items.length === 0) screen.explain(listing.empty);
  else printTable(screen, items, listing);
}

function printTable<Item>(screen: Screen, items: Item[], { headings, row, cut }: Listing<Item>): void {
  const rows = [headings.map((text): Span => [text, 'dim']), ...items.map((item) => row(item).map(oneLine))];
  const widths = headings
    .slice(0, -1)
    .map((_, column) => GAP + rows.reduce((most, cells) => Math.max(most, stringWidth(cells[column]?.[0] ?? '')), 0));
  const room = Math.max(
    MIN_LAST_WIDTH,
    widths.reduce((left, width) => left - width, screen.width),
  );
  const fit = ([text, style]: Span, column: number): Span => {
    const width = widths[column];
    return [width === undefined ? clip(text, room, cut) : text + ' '.repeat(width - stringWidth(text)), style];
  };
  for (const cells of rows) screen.print(...cells.map(fit));
}

function oneLine(cell: string | Span): Span {
  const [text, style] = typeof cell === 'string' ? [cell] : cell;
  return [exactText(text).replace(/[\n\t]/g, ' '), style];
}

/** A past time, such as `5m ago`. */
export function ago(time: number): string {
  return `${prettyMs(Math.max(1000, Date.now() - time), { compact: true })} ago`;
}

/** A path with `~` for the home folder. */
export function tildePath(path: string): string {
  return `${path}${sep}`.startsWith(homedir() + sep) ? `~${path.slice(homedir().length)}` : path;
}
