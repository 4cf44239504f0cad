import { join } from 'node:path';
import { agentProfile } from 'agent-reins/testing';
import { expect, test } from 'vitest';
import { realAgent, runTurn } from '../support/real-agent.js';
import { commit, git } from '../support/repository.js';
import { SANDBOX } from './conformance.js';

/** These make their commands' variables anew, and Gemini CLI also turns hooks off. */
const KINDS = [
  'claude',
  'codex',
  'acp:gemini',
  ...(process.env.EVERY_CASE ? ['pi', 'opencode', 'acp:codex', 'acp:claude-code'] : []),
];

test.each(KINDS)('in the sandbox, a commit by %s keeps the files of a hidden folder', async (kind) => {
  const agent = await realAgent(kind, { script: () => 'Done.' });
  const { cwd } = agent;
  commit(cwd, { a: 'one', 'keys/b': 'made-up' });
  const command = 'echo two >> a; git -c user.name=A -c user.email=a@example.com commit -m Mine .';
  agent.model.add({ toolCalls: [agentProfile(kind).tools.command(command)] });
  const executor = { ...SANDBOX, writable: [join(cwd, '.git')], hidden: [join(cwd, 'keys')] };
  await runTurn(await agent.start({ executor, permissions: 'allow-all' }));
  expect(git(cwd, 'show', '--name-status', '--format=%s')).toBe('Mine\n\nM\ta');
});
