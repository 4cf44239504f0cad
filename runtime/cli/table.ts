import { homedir, hostname } from 'node:os';
import { sep } from 'node:path';
import prettyMs from 'pretty-ms';
import stringWidth from 'string-width';
import type { SessionInfo } from '../index.js';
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
  /** The headings of the columns that a narrow terminal does without, in the order in which they go. */
  optional?: string[];
}

/** How many of the latest items a terminal gets by default. */
export const SCREENFUL = 20;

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

/** Lists the first `--limit` items that `read` gives, and says so if the default limit has left some out. */
export async function printLatest<Item>(
  screen: Screen,
  flags: { json?: boolean; limit?: number },
  read: (limit: number | undefined) => Promise<Item[]>,
  listing: Listing<Item>,
): Promise<void> {
  const { json, limit = screen.isLive && !json ? SCREENFUL : undefined } = flags;
  const found = await read(limit === undefined ? limit : limit + 1);
  printList(screen, found.slice(0, limit), json, listing);
  if (flags.limit === undefined && limit && found.length > limit) screen.note('There are more. See --limit.', 'dim');
}

/** Lists items on stdout as a table. */
export function printTable<Item>(
  screen: Screen,
  items: Item[],
  { headings, row, cut, optional = [] }: Omit<Listing<Item>, 'empty'>,
): void {
  const rows = [headings.map((text): Span => [text, 'dim']), ...items.map((item) => row(item).map(oneLine))];
  const widths = headings
    .slice(0, -1)
    .map((_, column) => GAP + rows.reduce((most, cells) => Math.max(most, stringWidth(cells[column]?.[0] ?? '')), 0));
  const left = (): number => widths.reduce((rest, width) => rest - width, screen.width);
  for (const heading of optional) if (left() < MIN_LAST_WIDTH) widths[headings.indexOf(heading)] = 0;
  const room = Math.max(MIN_LAST_WIDTH, left());
  const fit = ([text, style]: Span, column: number): Span => {
    const width = widths[column];
    if (width === 0) return [''];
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

/** The process that holds a session or a workflow. */
export function processOf({ heldBy }: Pick<SessionInfo, 'heldBy'>): string {
  if (!heldBy) return '-';
  return heldBy.hostname === hostname() ? `pid ${heldBy.pid}` : `pid ${heldBy.pid}@${heldBy.hostname}`;
}
