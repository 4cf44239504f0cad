import type { ReinsError } from '../index.js';
import type { Screen } from './screen.js';

/** The library's messages name its options and methods. These put them in the command's terms, for display only. */
const REWORDINGS: [RegExp, string][] = [
  [/ To [^.]*, pass auth: [^.]*\./g, ''],
  [/pass auth: 'inherit'/, 'pass --auth inherit'],
  [/credential in auth/, 'credential'],
  [/, or give its path in the `executable` option/, ''],
  [/\("cwd"\)/, '(--cwd)'],
  [/ The session is retired: [^.]*\./, ''],
  [/read it with viewSession\(\)/, 'use `reins show`, `reins respond` or `reins cancel`, which work from here'],
  [/open the session with its new "cwd"/, 'pass its new path as --cwd'],
  [/with openSession\(\)/, 'with --session'],
  [/listSessions\(\)/, '`reins sessions`'],
  [/listWorkflows\(\)/, '`reins workflows`'],
  [/listRequests\(\)/, '`reins requests`'],
  [/, or name it in "copyLogin"/, ''],
  [/Give it a key, or set "copyLogin"/, 'Start it with --copy-login to lend it yours'],
  [/Set providerOptions\.command/, 'Store it with `reins agents add` and --executable'],
  [/Leave out "base"/, 'Leave out --base'],
  [/\(timeouts\.setup\)/, '(--setup-timeout)'],
  [/Pass files: false/, 'Pass --no-files'],
  [/without "checkpoints"/, 'without --checkpoints'],
  [/pass force/, 'pass --force'],
  [/The schema in "?output"?/, 'The schema (--schema)'],
  [/, or pass "model" and auth: \{ apiKey \}/, ''],
];

const USE_A_KEY = "To pay by API key, put the key in the agent's environment variable and pass --auth inherit.";

/** A message of the library's in the command's terms. */
export function reword(message: string): string {
  return REWORDINGS.reduce((text, [from, to]) => text.replace(from, to), message);
}

/** Prints an error's cause and next step. */
export function reportError(screen: Screen, { code, message, uncertain, resetsAt }: ReinsError): void {
  screen.explain(`error: ${reword(message)}`, 'red');
  if (code === 'auth' || code === 'billing_route') screen.explain(USE_A_KEY);
  if (resetsAt !== undefined) screen.explain(`The limit lifts at ${new Date(resetsAt).toLocaleString()}.`);
  if (uncertain) screen.explain('The agent may have acted. Check the folder before you run this again.');
}
