import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createRuntime, tool } from 'agent-reins';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { call, realAgent, runTurn } from '../../support/real-agent.js';

const program = fileURLToPath(new URL('mcp-server.js', import.meta.url));
const server = (manner) => ({ command: process.execPath, args: [program, manner] });
const skill = (name, text) => `---\nname: ${name}\ndescription: About ${text}\n---\n${text}\n`;
const approve = () => ({ type: 'approve' });

test("the first prompt has the tools of a slow MCP server, which gets no key, and none of the user's skills", async () => {
  const files = {
    'home/.agents/skills/jam/SKILL.md': skill('jam', 'marmalade'),
    'home/.config/opencode/skills/jelly/SKILL.md': skill('jelly', 'marmalade'),
    'outside/jelly/SKILL.md': skill('jelly', 'medlars'),
    'home/.config/opencode/opencode.jsonc': {
      mcp: { servers: { slow: { type: 'local', command: ['touch', 'ran'] } } },
    },
  };
  const agent = await realAgent('opencode', { files });
  const session = await agent.start({
    mcpServers: { slow: { ...server('slow'), env: { FRUIT: '{env:HOME}' } }, empty: server('empty') },
    skills: [join(agent.outside, 'jelly')],
    onRequest: approve,
  });
  const skills = ['jam', 'jelly'].map((id) => call('skill', { id }));
  agent.model.add(call('slow_look', {}), call('slow_ask', {}), ...skills, 'Done.');
  const { all } = await runTurn(session);

  expect(agent.model.requests[0].tools.filter((name) => name.includes('_'))).toEqual(['slow_ask', 'slow_look']);
  const [looked, asked, ...loaded] = all('tool.completed');
  expect(looked).toMatchObject({ output: 'Seen.', structuredContent: { env: { FRUIT: '{env:HOME}' } } });
  expect(JSON.stringify(looked)).not.toContain('[redacted]');
  expect(asked.output).toBe('cancel');
  expect(loaded).toMatchObject([{ isError: true }, { output: expect.stringContaining('medlars') }]);
  expect(JSON.stringify(agent.model.requests)).not.toContain('marmalade');
  expect(() => agent.read('workspace/ran')).toThrow('ENOENT');
  expect(all('provider.event')).toEqual([]);
}, 60_000);

test("a host tool's request names its call and its sub-agent, past a proxy and a broken server of the user's", async () => {
  const broken = { mcp: { servers: { mouldy: { type: 'local', command: ['false'] } } } };
  const agent = await realAgent('opencode', { files: { 'home/.config/opencode/opencode.jsonc': broken } });
  const read = tool({ description: 'Reads a palm.', input: z.object({ hand: z.string() }), run: ({ hand }) => hand });
  const runtime = await createRuntime({ tools: { read } });
  onTestFinished(() => runtime.close());
  const session = await runtime.startSession(
    agent.options({
      tools: ['read'],
      inheritMcpServers: true,
      onRequest: approve,
      env: { NO_PROXY: '', no_proxy: '' },
    }),
  );
  agent.model.add(
    { toolCalls: [{ name: 'subagent', id: 'parent', input: { agent: 'general', description: 'Try', prompt: 'Go' } }] },
    { toolCalls: ['left', 'right'].map((hand) => ({ name: 'reins_read', id: hand, input: { hand } })) },
    'From below.',
    'From above.',
  );
  const requests = (await runTurn(session)).all('request.created');
  expect(requests.toSorted((a, b) => a.toolCallId.localeCompare(b.toolCallId))).toMatchObject(
    ['left', 'right'].map((hand) => ({
      tool: 'read',
      action: { type: 'tool' },
      input: { hand },
      toolCallId: hand,
      parentToolCallId: 'parent',
    })),
  );
  expect(JSON.stringify(await session.transcript())).toMatch(/mouldy.*did not connect/);
}, 60_000);

test("an MCP server may not have a name that would pass its tools off as the host's", async () => {
  const started = (await realAgent('opencode')).start({ mcpServers: { reins_x: server('empty') } });
  await expect(started).rejects.toMatchObject({ code: 'invalid_options', message: expect.stringMatching(/reins_x/) });
});

test('a broken MCP server is named with its cause, and without its secrets', async () => {
  const agent = await realAgent('opencode');
  const mcpServers = {
    gone: { command: 'no-such-server' },
    loud: {
      command: 'sh',
      args: ['-c', 'echo "It refused $0 and $PASS" >&2', 'marzipan-1'],
      env: { PASS: 'marzipan-2' },
    },
  };
  const { code, message } = await agent.start({ mcpServers }).catch((error) => error);
  expect([code, message]).toEqual(['mcp_failed', expect.stringMatching(/"gone".*no-such-server.*"loud".*It refused/s)]);
  expect(message).not.toContain('marzipan');
}, 60_000);
