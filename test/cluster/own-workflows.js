import { proxyAgents } from 'agent-reins/temporal/workflow';

/** Runs some turns in one session, and gives their outcomes. */
export async function converse(taskQueue, session, ...turns) {
  const agents = proxyAgents({ taskQueue });
  const id = await agents.startSession(session);
  const outcomes = [];
  for (const [prompt, options] of turns) outcomes.push(await agents.runTurn(id, prompt, options));
  await agents.closeSession(id);
  return outcomes;
}

/** Makes its secret itself, so that only the refused call could record it. */
export function leak(taskQueue) {
  return proxyAgents({ taskQueue }).startSession({ agent: 'scripted', env: { TOKEN: 'hush' } });
}
