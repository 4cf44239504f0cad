import type { Action, Request, Response } from '../../index.js';
import type { Screen, Span, Style } from '../screen.js';
import { exactText, summary } from '../terminal-text.js';
import type { ReadLine } from './read-line.js';

type Approval = Extract<Request, { kind: 'approval' }>;

/** What each type of action wants, and what a grant for the session would cover. */
const WORDS: Record<Action['type'], { wants: string; grant: string }> = {
  command: { wants: 'to run a command', grant: 'this command' },
  edit: { wants: 'to edit a file', grant: 'any edit of this file' },
  read: { wants: 'to read outside the folder', grant: 'this path' },
  network: { wants: 'to use the network', grant: 'this request' },
  tool: { wants: 'to run', grant: 'any use of this tool' },
};

const DIFF_STYLES: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'dim' };

/** Shows all of what a tool call would do, and asks whether it may. Only a typed yes approves. */
export async function askApproval(request: Approval, screen: Screen, read: ReadLine): Promise<Response> {
  const { grant } = WORDS[request.action.type];
  screen.note('');
  showApproval(request, (...line) => screen.note(...line));
  screen.note(`y: allow once · s: allow ${grant} for the session · n: deny`, 'dim');
  return readDecision(read, 'Allow? [y/s/n] ', true);
}

/** Asks whether a program may go ahead. It asks once, so there is nothing to grant. */
export function askConfirmation(read: ReadLine): Promise<Response> {
  return readDecision(read, 'Approve? [y/n] ', false);
}

async function readDecision(read: ReadLine, prompt: string, offersGrant: boolean): Promise<Response> {
  for (;;) {
    const answer = (await read(prompt))?.toLowerCase() ?? 'n';
    if (answer === 'y' || answer === 'yes') return { type: 'approve' };
    if (offersGrant && (answer === 's' || answer === 'session')) return { type: 'approve', scope: 'session' };
    if (answer === 'n' || answer === 'no') return { type: 'deny' };
  }
}

/** Prints all of what a tool call would do. */
export function showApproval(request: Approval, print: (...line: Span) => void): void {
  print(`${summary(request.tool)} wants ${WORDS[request.action.type].wants}:`, 'bold');
  // The margin keeps the agent's lines from passing for ours.
  for (const line of exactText(subjectOf(request)).replace(/\n$/, '').split('\n')) {
    print(`│ ${line}`, request.action.diff ? styleOfDiff(line) : undefined);
  }
}

/** The colour of a line of a diff. */
export function styleOfDiff(line: string): Style | undefined {
  return DIFF_STYLES[line.charAt(0)];
}

/** Every part of an action. With no command or diff, the tool's whole input is the only full account of it. */
function subjectOf({ action: { command = '', diff = '', url, paths = [] }, input }: Approval): string {
  const named = /^--- .*\n\+\+\+ (.*)/.exec(diff)?.[1];
  const details = command || diff || input === undefined ? undefined : JSON.stringify(input, null, 2);
  return [url, ...paths.filter((path) => path !== named), command, diff, details].filter(Boolean).join('\n');
}
