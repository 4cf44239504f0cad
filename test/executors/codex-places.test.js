import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { tool } from 'agent-reins';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { realCodex, sandboxed } from '../adapters/codex/support.js';
import { SANDBOX } from './conformance.js';

test("inside our sandbox, Codex's own still lets a command read and stops it from writing", async () => {
  const { start, use, cwd } = await realCodex({ files: { 'workspace/notes.txt': 'quince\n' } });
  // The runtime then makes a home, in the temporary folder.
  const options = { executor: SANDBOX, env: { HOME: undefined, TMPDIR: undefined } };
  const session = await start({ ...options, permissions: 'read-only' });
  const command = sandboxed('cat notes.txt; touch made.txt; true');
  expect((await use(session, command)).result).toMatch(/quince.*Read-only file system/s);
  expect(existsSync(join(cwd, 'made.txt'))).toBe(false);
  await use(await start({ ...options, permissions: 'allow-all' }), command);
  expect(existsSync(join(cwd, 'made.txt'))).toBe(true);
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
