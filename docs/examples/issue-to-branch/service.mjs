import { once } from 'node:events';
import { startWorkflow } from 'agent-reins/actors';
import { consoleLink, withConsole } from 'agent-reins/console';
import { createHandler, listen } from 'agent-reins/http';
import { print } from 'agent-reins/terminal';
import { issueMachine } from './machine.mjs';

/**
 * Works on new issues and on those that the store has unfinished, and serves the console until Ctrl-C.
 * @param {import('agent-reins').Runtime} runtime
 * @param {Parameters<typeof issueMachine>[1] & { roots: string[] }} project
 * @param {import('./machine.mjs').Issue[]} issues
 */
export async function serve(runtime, project, issues) {
  const handler = withConsole(createHandler(runtime, { roots: project.roots, agents: ['coder', 'reviewer'] }));
  const server = await listen(handler);
  await print(`Console: ${consoleLink(server.url, handler.token)}`);

  const machine = issueMachine(runtime, project);
  const unfinished = await runtime.listWorkflows({ machine: machine.id, status: 'active' });
  for (const id of new Set([...unfinished, ...issues].map((each) => each.id))) {
    const input = /** @type {import('./machine.mjs').Issue} */ (issues.find((issue) => issue.id === id));
    const actor = await startWorkflow(runtime, machine, { id, input });
    const report = () => {
      const { value, output } = actor.getSnapshot();
      return print(output ? `${id}: ${value}, on the branch ${output.branch}. ${output.note}` : `${id}: ${value}`);
    };
    await report();
    actor.subscribe({ next: report, error: (error) => print(`${id}: ${error}`) });
  }

  await once(process, 'SIGINT');
  await runtime.close();
  await server.close();
}
