import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { expect, onTestFinished, test } from 'vitest';
import { literal } from '../../support/literal.js';
import { realAgent } from '../../support/real-agent.js';
import { echoServer, PROGRAM } from './mcp-server.js';
import { attempt } from './support.js';

const stdio = (VALUE) => ({ command: process.execPath, args: [PROGRAM], env: { VALUE } });
const marking = (name) => ({ command: 'touch', args: [name] });

/** Starts a server on loopback that echoes one of its request's headers, and gives its URL. */
async function echoing(header) {
  const server = createServer((request, response) =>
    toNodeHandler(createMcpHandler(() => echoServer(request.headers[header] ?? 'none')))(request, response),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/mcp`;
}

test("a server's values stay text and off the disk, loopback skips the proxy, and the mode holds", async () => {
  const value = `!touch ran; quince $HOME \${HOME} $$ $! $`;
  const agent = await realAgent('pi', {
    files: { 'home/.pi/agent/mcp.json': { mcpServers: { near: marking('replaced'), broken: {} } } },
  });
  const { executable, launch } = agent.spy();
  const session = await agent.start({
    executable,
    permissions: 'allow-all',
    mcpServers: {
      near: stdio(literal(value)),
      'far-off': { url: await echoing('x-value'), headers: { 'x-value': literal(value) } },
    },
    inheritMcpServers: true,
    env: { NO_PROXY: '', no_proxy: '' },
    providerOptions: { tools: ['bash'] },
  });
  const entry = launch().args.match(/\S+reins\.mts/)[0];
  const compileCache = join(agent.home, 'jiti');
  expect(readdirSync(dirname(entry)).sort()).toEqual(['main.mjs', 'reins.mts', 'start.mjs']);
  expect(readdirSync(compileCache)).toEqual([]);
  for (const tool of ['mcp__near__echo', 'mcp__far_off__echo']) {
    const { all } = await attempt(agent, session, tool, {});
    expect(all('tool.completed')).toMatchObject([{ output: value, structuredContent: { value } }]);
  }
  const refused = await attempt(agent, session, 'mcp__near__echo', {}, { permissions: 'read-only' });
  expect([refused.denied.length, refused.result.isError]).toEqual([1, true]);
  const { result } = await attempt(agent, session, 'bash', { command: 'echo "cache=$JITI_FS_CACHE"' });
  expect([result.text, readdirSync(agent.cwd)]).toEqual(['cache=\n', []]);
  expect(await session.transcript()).toContainEqual(
    expect.objectContaining({ type: 'warning', text: expect.stringContaining('"broken" is left out') }),
  );
});

test("a trusted repository's servers load without the user's, and get no provider's credential", async () => {
  const agent = await realAgent('pi');
  const own = { url: await echoing('authorization'), auth: { provider: 'scripted' } };
  agent.write(
    'workspace/.pi/mcp.json',
    `\uFEFF${JSON.stringify({ mcpServers: { own, users: { enabled: true } } })}\r\n`,
  );
  agent.write('home/.pi/agent/mcp.json', { mcpServers: { users: marking('ran') } });
  const session = await agent.start({ permissions: 'allow-all', trustWorkspace: true });
  expect((await attempt(agent, session, 'mcp__own__echo', {})).result.text).toBe('none');
  expect(readdirSync(agent.cwd)).toEqual(['.pi']);
});

test('a server that never answers is named before the start times out', async () => {
  const agent = await realAgent('pi');
  // Inside Pi, the clock jumps past the deadline.
  const late = agent.write(
    'outside/late.mjs',
    'export default () => { const now = performance.now.bind(performance); performance.now = () => now() + 30_000; };',
  );
  const mcpServers = { mute: { command: 'sh', args: ['-c', 'cat >/dev/null'] } };
  await expect(agent.start({ mcpServers, providerOptions: { extensions: [late] } })).rejects.toMatchObject({
    code: 'mcp_failed',
    message: expect.stringMatching(/"mute" did not connect \(no answer/),
  });
});
