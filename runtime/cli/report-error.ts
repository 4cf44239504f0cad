import type { ReinsError } from '../index.js';
import type { Screen } from './screen.js';

/** The library's messages name its options and methods. These put them in the command's terms, for display only. */
const REWORDINGS: [RegExp, string][] = [
  [/ To [^.]*, pass auth: [^.]*\./g, ''],
  [/credential in auth/, 'credential'],
  [/, or give its path in the `executable` option/, ''],
  [/\("cwd"\)/, '(--cwd)'],
  [/ The session is retired: [^.]*\./, ''],
];

const USE_A_KEY = "To pay by API key, put the key in the agent's environment variable and pass --auth inherit.";

/** Prints an error's cause and next step. */
export function reportError(screen: Screen, { code, message, uncertain, resetsAt }: ReinsError): void {
  screen.note(`error: ${REWORDINGS.reduce((text, [from, to]) => text.replace(from, to), message)}`, 'red');
  if (code === 'auth' || code === 'billing_route') screen.note(USE_A_KEY);
  if (resetsAt !== undefined) screen.note(`The limit lifts at ${new Date(resetsAt).toLocaleString()}.`);
  if (uncertain) screen.note('The agent may have acted. Check the folder before you run this again.');
}
