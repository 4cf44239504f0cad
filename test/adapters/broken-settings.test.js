import { expect, test } from 'vitest';
import { realAgent } from '../support/real-agent.js';

const DENY = '{ "permissions": { "deny": ["Read(./.env)"] }, "env": { "TOKEN": "made-up-secret" } }';

test.each([
  ['claude', 'workspace/.claude/settings.json', DENY.replace(']', ',]')],
  ['claude', 'home/.claude/settings.json', `// Mine\n${DENY}`],
  ['acp:claude-code', 'workspace/.claude/settings.local.json', DENY.slice(0, -1)],
  ['pi', 'workspace/.pi/settings.json', '{ "defaultTools": ["read",] }'],
  ['opencode', 'workspace/opencode.json', '{ "permission": { read: "deny" } }'],
  ['acp:gemini', 'home/.gemini/policies/mine.toml', '[[rule]]\ntoolName = read_file\ndecision = "deny"\n'],
  ['opencode', 'workspace/opencode.jsonc', '{ "permission": { "read": "Deny" } }'],
  ['opencode', 'workspace/.opencode/agents/build.md', '---\rpermission:\r  bash: Deny\r---\r'],
  ['acp:gemini', 'home/.gemini/policies/unranked.toml', '[[rule]]\ntoolName = "read_file"\ndecision = "deny"\n'],
])('%s refuses a broken %s by name, and does not run without its rules', async (kind, path, text) => {
  const agent = await realAgent(kind, { script: () => 'Done.', files: { [path]: text } });
  const error = await agent.start().catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'invalid_options', message: expect.stringContaining(`${path} is not`) });
  expect(error.message).not.toContain('made-up-secret');
});

test('a blank settings file is an empty one', { timeout: 60_000 }, async () => {
  const agent = await realAgent('claude', { script: () => 'Done.', files: { 'home/.claude/settings.json': '\r\n' } });
  const turn = await (await agent.start()).send('Go');
  expect(await turn.outcome()).toMatchObject({ status: 'completed', text: 'Done.' });
});
