import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PICK, refusal, responding, standIn } from '../adapters/acp/support.js';
import { firstEvent, realAgent, runTurn } from '../support/real-agent.js';
import { SANDBOX } from './conformance.js';
import { startSshd } from './sshd.js';

const { executor: ssh } = await startSshd();
const command = { type: 'command', prefix: ['env'] };

test.each([
  ['in the sandbox', (root) => ({ ...SANDBOX, readable: [...SANDBOX.readable, root] })],
  ['over ssh', () => ssh],
])('%s, served files are read and written in the workspace alone', async (_, executorFor) => {
  const agent = await standIn(
    ({ turn, request }) =>
      turn(async () => [
        await request('fs/write_text_file', { path: `${process.cwd()}/new $dir/a.txt`, content: 'Quince\n' }),
        await request('fs/read_text_file', { path: `${process.cwd()}/new $dir/a.txt` }),
        await request('fs/read_text_file', { path: `${process.cwd()}/link` }),
        await request('fs/write_text_file', { path: `${process.cwd()}/link`, content: 'Lost\n' }),
      ]),
    { files: { 'outside/secret': 'Kept\n' } },
  );
  symlinkSync(join(agent.outside, 'secret'), join(agent.cwd, 'link'));
  const onRequest = responding({ type: 'approve' });
  const { text } = await runTurn(await agent.start({ executor: executorFor(agent.root), onRequest }));
  const refused = refusal(-32602, 'outside the workspace');
  expect(JSON.parse(text)).toEqual([{}, { content: 'Quince\n' }, refused, refused]);
  expect(onRequest.seen).toMatchObject([{ action: { diff: expect.stringContaining('+Quince') } }]);
  expect([agent.read('workspace/new $dir/a.txt'), agent.read('outside/secret')]).toEqual(['Quince\n', 'Kept\n']);
});

test("the host does not probe an MCP address that is another machine's", async () => {
  const agent = await standIn(() => {}, { handshake: { agentCapabilities: { mcpCapabilities: { http: true } } } });
  const session = await agent.start({ executor: ssh, mcpServers: { far: { url: `${agent.model.url}/mcp` } } });
  expect((await firstEvent(session, 'warning')).data).toMatchObject(refusal('mcp_unchecked', 'another machine'));
});

test.each([
  ['opencode', {}, refusal('unsupported', "opencode's server", 'port')],
  ['acp:claude-code', { tools: ['pick'] }, refusal('unsupported', '"tools"', 'port')],
  ['acp:gemini', { providerOptions: { command: './gemini' } }, refusal('invalid_options', 'absolute path')],
])('behind a command prefix, %s refuses %j', async (kind, options, expected) => {
  const agent = await realAgent(kind, { tools: { pick: PICK } });
  await expect(agent.start({ ...options, executor: command })).rejects.toMatchObject(expected);
});
