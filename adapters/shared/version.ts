import { stripVTControlCharacters } from 'node:util';
import { type ProcessHost, type ProcessSpec, type Program, ReinsError } from '../../machines/contract/index.js';

const VERSION = /v?(\d+\.\d+\.\d+(?:-[\w.]*\w)?)/;

/** More than any program prints about itself. */
const MAX_LINES = 500;

/** The lines that a program prints for some arguments, such as `--version`. */
export async function printedBy(host: ProcessHost, spec: Omit<ProcessSpec, 'onLine'>): Promise<string[]> {
  const lines: string[] = [];
  const onLine = (line: string): void => {
    if (lines.push(stripVTControlCharacters(line).trim()) > MAX_LINES) lines.shift();
  };
  await (await host.spawn({ ...spec, onLine })).ended;
  return lines.filter(Boolean);
}

/**
 * A program's version in the lines that it printed, among which a wrapper or a version manager may have put its own. A
 * line with the program's name counts first, and then a version alone. Of several, the last does: a wrapper speaks first.
 */
export function versionIn(lines: readonly string[], { command, label }: Program): string | undefined {
  const names = [command, `${command}-cli`, label].map((name) => name.toLowerCase());
  const found = lines.flatMap((line) => {
    const [whole = '', version] = VERSION.exec(line) ?? [];
    const rest = line.replace(whole, '').replace(/[():]|\bversion\b|^@[\w-]+\//gi, '');
    return version ? { version, name: rest.trim().toLowerCase() } : [];
  });
  const own = found.findLast(({ name }) => names.includes(name)) ?? found.findLast(({ name }) => name === '');
  return (own ?? (lines.length === 1 ? found[0] : undefined))?.version;
}

/** Refuses a program that is older than its `minimum`, if it has one. One with no clear version runs. */
export function checkVersion(program: Program, reported: string | undefined): void {
  const { label, minimum, install } = program;
  const found = versionIn((reported ?? '').trim().split('\n'), program);
  if (!minimum || found === undefined || found.localeCompare(minimum, 'en', { numeric: true }) >= 0) return;
  throw new ReinsError(
    'not_installed',
    `${label} ${found} is too old: Reins needs ${minimum} or later. Run: ${install}`,
  );
}
