import { realpath } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import type { Action, Denial, PermissionMode, Question } from '../../index.js';
import { ruleText } from '../rule-flags.js';
import type { Screen } from '../screen.js';
import { summary } from '../terminal-text.js';
import { describeCall } from './describe-call.js';

interface Refusals {
  denied: Denial[];
  unanswered: Question[];
  permissions: PermissionMode;
  workspace: string;
}

/** Lists what was refused without asking anyone, under the flag that would allow it. */
export async function reportDenials(screen: Screen, refusals: Refusals): Promise<void> {
  const { denied, unanswered, permissions, workspace } = refusals;
  const why = permissions === 'read-only' ? 'Refused by read-only' : 'Denied, with no terminal to ask on';
  const lists = new Map<string, Set<string>>();
  const add = (heading: string, line: string): unknown =>
    lists.set(heading, (lists.get(heading) ?? new Set()).add(line));

  for (const { tool, action, rule } of denied) {
    if (rule !== undefined) {
      add(`Refused by the deny rule ${summary(ruleText(rule))}:`, describeCall(tool, action, workspace));
      continue;
    }
    const mode = permissions !== 'allow-edits' && (await editsInside(action, workspace)) ? 'allow-edits' : 'allow-all';
    // Under `allow-all`, only a rule has anything asked.
    const remedy = permissions === 'allow-all' ? 'A rule asks about this' : `To allow, pass --permissions ${mode}`;
    add(`${why}. ${remedy}:`, describeCall(tool, action, workspace));
  }
  for (const { text } of unanswered) {
    add('Unanswered, with no terminal to ask on. Put the answers in the prompt:', summary(text));
  }
  for (const [heading, lines] of lists) {
    screen.note(`\n${heading}`, 'yellow');
    for (const line of lines) screen.note(`  ${line}`);
  }
}

/** This only chooses the advice. The runtime decides what a mode allows. */
async function editsInside({ type, paths = [] }: Action, workspace: string): Promise<boolean> {
  if (type !== 'edit' || paths.length === 0) return false;
  const real = await Promise.all(paths.map((path) => realLocation(resolve(workspace, path))));
  return real.flatMap((path) => relative(workspace, path).split(sep)).every((name) => name !== '..' && name !== '.git');
}

/** The real path of a file that may not exist yet. */
function realLocation(path: string): Promise<string> {
  return realpath(path).catch(async () => join(await realLocation(dirname(path)), basename(path)));
}
