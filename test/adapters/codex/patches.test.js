import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { expect, onTestFinished, test } from 'vitest';
import { expectRearranged, FILES, REARRANGE, treeOf } from './patches.js';
import { approve, deny, patch, realCodex, sandboxed } from './support.js';

/** A model that calls `apply_patch` without a script. */
const model = 'gpt-5.5';
const rules = { deny: [{ read: '**/.env*' }, { edit: 'locked/**' }] };

test.each([
  ['allow-reads, once approved', { permissions: 'allow-reads', onRequest: approve }],
  ['allow-all with deny rules', { permissions: 'allow-all', rules }],
  ['allow-edits in a worktree', { permissions: 'allow-edits', workspace: { type: 'worktree' } }],
])('a patch adds and moves into new folders, and deletes, under %s', async (_, options) => {
  const { start, use, git } = await realCodex({ files: FILES });
  git('init');
  git('add', '.');
  git('commit', '-m', 'Quince');
  const turn = await use(await start({ model, ...options }), REARRANGE);
  expect(turn.result).toContain('Success');
  expectRearranged(join(turn.all('file.changed').find(({ path }) => path.endsWith('/new/deep/a')).path, '../../..'));
});

test('beside the store and deny rules, only an approved patch that applies leaves folders', async () => {
  const { options, use, cwd, outside } = await realCodex({ files: FILES });
  const runtime = await createRuntime({ store: join(cwd, 'agents.db') });
  onTestFinished(() => runtime.close());
  const session = await runtime.startSession(options({ model, permissions: 'allow-edits', rules, onRequest: deny }));
  const adding = (...paths) => patch(...paths.flatMap((path) => [`*** Add File: ${path}`, '+sloe']));
  const before = treeOf(cwd);

  await use(session, adding('new/a', 'locked/in/a'));
  await use(session, adding('new/a', join(outside, 'new/a')));
  await use(session, adding('new/a'), { permissions: 'read-only' });
  const tooLong = await use(session, adding(`failed/deep/${'a'.repeat(300)}`));
  expect(tooLong.result).toMatch(/Failed to write/);
  expect([treeOf(cwd), treeOf(outside)]).toEqual([before, []]);

  await use(session, REARRANGE);
  expect((await use(session, sandboxed('touch new/deep/unasked; true'))).result).toContain('Read-only file system');
  expectRearranged(cwd);
});
