import { call, runTurn } from '../../support/real-agent.js';

/** Runs a turn with one call, and gives its outcome with what the model got back. */
export async function attempt(agent, session, name, input, options) {
  agent.model.add(call(name, input), 'Done');
  const turn = await runTurn(session, 'Go', options);
  return { ...turn, result: agent.model.requests.at(-1).toolResults[0] };
}

/** Writes an extension. The function runs inside Pi, so it can use nothing from the test's file. */
export function extension(agent, factory, path = 'outside/extension.mjs') {
  return agent.write(path, `export default ${factory};\n`);
}

/** Changes one of the JSON files in Pi's own folder. */
export function amend(agent, name, change) {
  const path = `home/.pi/agent/${name}`;
  const content = JSON.parse(agent.read(path));
  change(content);
  agent.write(path, content);
}

/** The events of a session that belong to no turn, from its start and as they come. */
export function apartFromTurns(session) {
  const events = [];
  session.observe().subscribe((event) => event.turnId === null && events.push(event));
  return events;
}
