import type { ErrorInfo } from '../index.js';

/** The library's messages name its methods and options, which a client cannot reach. These give its own next step. */
const REWORDINGS: [RegExp, string][] = [
  // Where the servers and their database run is the operator's to know.
  [/in process \d+ on \S*[^\s.]/, 'in another process'],
  [/^Process \d+ on \S+/, 'Another process'],
  [/The store "[^"]*" in PostgreSQL at .*/s, 'The database failed, or cannot be reached. Try again.'],
  [/open the session with its new/, 'send the prompt with its new'],
  [/with openSession\(\)/, 'by sending a prompt'],
  [/read it with viewSession\(\)/, 'follow, answer, steer or cancel it from here'],
  [/listSessions\(\)/, 'GET /sessions'],
  [/listWorkflows\(\)/, 'GET /workflows'],
  [/listRequests\(\)/, 'GET /requests'],
  [/Make a new one with createRuntime\(\)/, 'Try again once the server is back'],
  [/(To pay by API key), pass auth: [^.]*\./, '$1, use a stored agent that has one.'],
  [/pass "model" and auth: \{ apiKey \}/, 'use a stored agent that has a model and a key'],
  [/pass auth: 'inherit'/, 'have the operator set "auth" to inherit'],
  [/To log in there, .*/s, '`reins doctor` on the server shows how to log in there.'],
  [/, or give its path in the `executable` option/, ''],
  [/Pass one in "adapters", or use/, 'Use'],
  [/pass force: they are then recorded first/, 'force it: undoing that brings them back'],
  [/Check the `cwd` option/, 'Check "cwd"'],
  [/Set providerOptions\.command/, 'The operator must declare an agent that names the program'],
];

/** Something that may have an error, with that in the API's terms. */
export function reworded<Holder extends { error?: ErrorInfo }>(holder: Holder): Holder {
  const { error } = holder;
  if (!error) return holder;
  const message = REWORDINGS.reduce((text, [from, to]) => text.replace(from, to), error.message);
  return { ...holder, error: { ...error, message } };
}
