import { expect, test, vi } from 'vitest';
import { realAgent, runTurn } from '../support/real-agent.js';
import { SANDBOX } from './conformance.js';

test.each([
  ['claude', 'ANTHROPIC_API_KEY'],
  ['acp:claude-code', 'ANTHROPIC_API_KEY'],
  ['codex', 'OPENAI_API_KEY'],
  ['acp:codex', 'OPENAI_API_KEY'],
  ['acp:gemini', 'GEMINI_API_KEY'],
])("in the sandbox, %s still inherits the host's %s", async (kind, variable) => {
  const { start, model } = await realAgent(kind, { script: () => 'Done.' });
  // The real CLI inherits this made-up variable alone.
  for (const name of Object.keys(process.env)) if (name !== 'PATH') vi.stubEnv(name, undefined);
  vi.stubEnv(variable, 'sk-made-up-inherited');
  await runTurn(await start({ executor: SANDBOX, auth: 'inherit', inheritEnv: true }));
  expect(model.requests.at(-1).credential).toBe('sk-made-up-inherited');
});
