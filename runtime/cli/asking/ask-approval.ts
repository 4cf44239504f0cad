import { type Action, checkRule, type Request, type Response } from '../../index.js';
import { ruleFrom } from '../rule-flags.js';
import type { Screen, Span, Style } from '../screen.js';
import { exactText, summary } from '../terminal-text.js';
import type { ReadLine } from './read-line.js';

type Approval = Extract<Request, { kind: 'approval' }>;

/** What each type of action wants, and what a grant for the session would cover. */
const WORDS: Record<Action['type'], { wants: string; grant: string; rule: string }> = {
  command: { wants: 'to run a command', grant: 'this command', rule: 'npm test *' },
  edit: { wants: 'to edit a file', grant: 'any edit of this file', rule: 'edit:src/**' },
  read: { wants: 'to read outside the folder', grant: 'this path', rule: 'read:~/notes/**' },
  network: { wants: 'to use the network', grant: 'this request', rule: 'network:*.example.com' },
  tool: { wants: 'to run', grant: 'any use of this tool', rule: 'tool:mcp__github__*' },
};

const DIFF_STYLES: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'dim' };

/** Shows all of what a tool call would do, and asks whether it may. Only a typed yes approves. */
export async function askApproval(request: Approval, screen: Screen, read: ReadLine): Promise<Response> {
  const { grant, rule: example } = WORDS[request.action.type];
  screen.note('');
  showApproval(request, (...line) => screen.note(...line));
  screen.note(`y: allow once · s: allow ${grant} for the session · n: deny`, 'dim');
  // Such a rule would not stop the question from coming again.
  if (!request.askRule) screen.note(`s RULE: also allow all that a rule covers, as in: s ${example}`, 'dim');
  return readDecision(read, 'Allow? [y/s/n] ', screen);
}

/** Asks whether a program may go ahead. It asks once, so there is nothing to grant. */
export function askConfirmation(read: ReadLine): Promise<Response> {
  return readDecision(read, 'Approve? [y/n] ');
}

/** With a screen, on which to refuse a malformed rule, it takes a grant too. */
async function readDecision(read: ReadLine, prompt: string, screen?: Screen): Promise<Response> {
  for (let typed: string | undefined; ; ) {
    typed = (await read(prompt, typed)) ?? 'n';
    const answer = typed.toLowerCase();
    const text = /^s(?:ession)? +(.+)$/i.exec(typed)?.[1];
    if (screen && text && isRule(text, screen)) return { type: 'approve', scope: 'session', rule: ruleFrom(text) };
    if (answer === 'y' || answer === 'yes') return { type: 'approve' };
    if (screen && (answer === 's' || answer === 'session')) return { type: 'approve', scope: 'session' };
    if (answer === 'n' || answer === 'no') return { type: 'deny' };
  }
}

function isRule(text: string, screen: Screen): boolean {
  try {
    checkRule(ruleFrom(text));
    return true;
  } catch (error) {
    screen.note(exactText((error as Error).message), 'yellow');
    return false;
  }
}

/** Prints all of what a tool call would do. */
export function showApproval(request: Approval, print: (...line: Span) => void): void {
  const wants = request.askRule && request.action.type === 'read' ? 'to read' : WORDS[request.action.type].wants;
  print(`${summary(request.tool)} wants ${wants}${request.cwd ? ` in ${summary(request.cwd)}` : ''}:`, 'bold');
  // The margin keeps the agent's lines from passing for ours.
  for (const line of exactText(subjectOf(request)).replace(/\n$/, '').split('\n')) {
    print(`│ ${line}`, request.action.diff ? styleOfDiff(line) : undefined);
  }
  if (request.askRule) print(`Asked because of: ${summary(request.askRule)}`, 'dim');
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
