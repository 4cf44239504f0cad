import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { agentPath } from '../../agents/install.js';
import { olderAgentPath } from '../../agents/older/install.js';
import { call, realAgent, runTurn } from '../../support/real-agent.js';

const REFUSAL = { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: 'Not medlars.' };
const GUARD = {
  matcher: 'Glob',
  hooks: [{ type: 'command', command: `echo '${JSON.stringify({ hookSpecificOutput: REFUSAL })}'` }],
};

const ticket = { description: 'Reads the ticket', input: z.object({}), readOnly: true, run: () => 'The build is red' };

test.each([
  ['pinned', agentPath('claude')],
  ['older', olderAgentPath('claude')],
])(
  "on the %s release, a later turn's budget holds, and leaves the prompt, the tools, the mode and a plugin's hooks",
  async (_, executable) => {
    const files = {
      'kit/.claude-plugin/plugin.json': { name: 'kit' },
      'kit/hooks/hooks.json': { hooks: { PreToolUse: [GUARD] } },
    };
    const { model, root, cwd, start } = await realAgent('claude', { files, script: ['Done'], tools: { ticket } });
    const session = await start({
      executable,
      systemPrompt: 'Speak of quinces.',
      tools: ['ticket'],
      providerOptions: { plugins: [join(root, 'kit')] },
      onRequest: () => ({ type: 'deny' }),
    });
    await runTurn(session);

    const usage = { inputTokens: 0, outputTokens: 100 };
    const calls = [
      call('mcp__reins__ticket', {}),
      call('Glob', { pattern: '*' }),
      call('Bash', { command: 'touch made' }),
      call('Glob', { pattern: '*' }),
    ];
    model.add(...calls.map((step) => ({ ...step, usage })));
    const { error, denied } = await runTurn(session, 'Go on', { budget: { tokens: 350 } });
    expect([error?.code, model.requests.length, readdirSync(cwd)]).toEqual(['budget_exceeded', 5, []]);
    expect(denied).toContainEqual(expect.objectContaining({ tool: 'Bash' }));
    const [first, last] = [model.requests[0], model.requests[4]];
    expect([last.system, last.body.tools]).toEqual([first.system, first.body.tools]);
    expect(JSON.stringify(last.body.messages)).toMatch(/The build is red.*Not medlars/);
  },
);
