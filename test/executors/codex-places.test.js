import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { tool } from 'agent-reins';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { expectRearranged, FILES, REARRANGE } from '../adapters/codex/patches.js';
import { approve, tools as calls, inOrder, realCodex, sandboxed } from '../adapters/codex/support.js';
import { SANDBOX } from './conformance.js';
import { startSshd } from './sshd.js';

const sshd = await startSshd();

test("inside our sandbox, Codex's own still lets a command read and stops it from writing", async () => {
  const { start, use, cwd } = await realCodex({ files: { 'workspace/notes.txt': 'quince\n' } });
  // The runtime then makes a home, in the temporary folder.
  const options = { executor: SANDBOX, env: { HOME: undefined, TMPDIR: undefined } };
  const session = await start({ ...options, permissions: 'read-only' });
  const command = inOrder('cat notes.txt; touch made.txt; true');
  expect((await use(session, command)).result).toMatch(/quince.*Read-only file system/s);
  expect(existsSync(join(cwd, 'made.txt'))).toBe(false);
  await use(await start({ ...options, permissions: 'allow-all' }), command);
  expect(existsSync(join(cwd, 'made.txt'))).toBe(true);
});

test.each([
  ['outside', { env: {} }, '.env\n.git\nmade\n'],
  ['inside', { executor: SANDBOX, env: { HOME: undefined, TMPDIR: undefined } }, '.env\n.git\n'],
])('%s our sandbox, a denied path costs allow-all nothing else', async (_, options, listing) => {
  const { start, use } = await realCodex({ files: { 'workspace/.env': 'quince', 'workspace/.git/HEAD': '' } });
  const session = await start({ ...options, permissions: 'allow-all', rules: { deny: [{ read: '.env' }] } });
  const { result } = await use(session, sandboxed('grep -rs quince .; touch .git/x 2>/dev/null && touch made; ls -A'));
  expect(result).toContain(listing);
  expect(result).not.toMatch(/quince|\.agents/);
});

test('inside our sandbox, a patch adds and moves into new folders', async () => {
  const { start, use, cwd } = await realCodex({ files: FILES });
  await use(await start({ executor: SANDBOX, model: 'gpt-5.5', permissions: 'allow-edits' }), REARRANGE);
  expectRearranged(cwd);
});

test("with its folder under the caller's TMPDIR, Codex still runs a confined command, which sees that TMPDIR", async () => {
  const { start, use, root } = await realCodex({ files: { 'workspace/notes.txt': 'quince\n' } });
  const session = await start({ env: { TMPDIR: root }, permissions: 'read-only' });
  expect((await use(session, sandboxed('cat notes.txt; echo "<$TMPDIR>"'))).result).toContain(`quince\n<${root}>`);
});

test('host tools are refused behind a command prefix, which carries no port', async () => {
  const tools = { ping: tool({ description: 'Answers.', input: z.object({}), run: () => 'pong' }) };
  const { start } = await realCodex({ tools });
  await expect(start({ executor: { type: 'command', prefix: ['env'] }, tools: ['ping'] })).rejects.toMatchObject({
    code: 'unsupported',
    message: expect.stringContaining('needs a port'),
  });
});

test.each([
  ['in the sandbox', SANDBOX],
  ['over ssh', sshd.executor],
])(
  '%s, git and node run unasked in a subfolder, and only an approved command sees the home and credentials',
  async (_, executor) => {
    const files = { 'home/key': 'secret-key\n', 'workspace/sub/a': '' };
    const { start, use, git, cwd } = await realCodex({ files });
    git('init');
    git('commit', '--allow-empty', '-m', 'Quince');
    const session = await start({
      executor,
      cwd: join(cwd, 'sub'),
      env: { GH_TOKEN: 'secret-token' },
      onRequest: approve,
    });
    const cmd = 'git log --format=%s; node -p 6*7; cat ~/key; env';
    const found = async (call) => (await use(session, call)).result.match(/Quince|(?<=\n|\\n)42|secret-\w+/g);
    expect(await found(sandboxed(cmd))).toEqual(['Quince', '42']);
    expect(await found(calls.command(cmd))).toEqual(['Quince', '42', 'secret-key', 'secret-token']);
  },
);
