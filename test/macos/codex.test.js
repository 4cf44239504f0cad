// The real Codex says that it runs on macOS, and its sandbox for Linux enforces the profile that it then gets.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { localFiles } from '../../dist/bundle/internals.js';
import { approve, inOrder, realCodex, tools } from '../adapters/codex/support.js';
import { agentPath } from '../agents/install.js';

test.runIf(process.platform === 'linux').each([
  ['elsewhere', 'workspace'],
  ['in /tmp', 'private/tmp/work/space'],
])('Codex on a Mac reads and writes nothing in /tmp unasked, and works in a workspace %s', async (_, folder) => {
  const others = ['private/tmp/other', 'private/tmp/work/other', 'private/var/tmp/other'];
  const files = { ...Object.fromEntries(others.map((path) => [path, 'marzipan'])), [`${folder}/note`]: 'loquat' };
  const { root, write, start, use, seen } = await realCodex({ files });
  const { realPath } = localFiles;
  const asLink = (path) => realPath(['/tmp', '/var/tmp'].includes(path) ? join(root, 'private', path) : path);
  vi.spyOn(localFiles, 'realPath').mockImplementation(asLink);
  const asMac = `sed -u 's/"platformOs":"linux"/"platformOs":"macos"/'`;
  const executable = write('codex', `#!/bin/bash\nexec '${agentPath('codex')}' "$@" > >(exec ${asMac})\n`, 0o755);

  const cwd = join(root, folder);
  const session = await start({ executable, cwd, onRequest: approve });
  const { result } = await use(
    session,
    inOrder(`cat note; cd '${root}'; cat ${others.join(' ')}; touch private/tmp/new`),
  );
  // What is merely not shown on Linux would be "No such file", and open on macOS.
  expect(result.match(/loquat|Permission denied|Read-only|No such file/g)).toEqual([
    'loquat',
    ...others.map(() => 'Permission denied'),
    expect.stringMatching(/denied|Read-only/),
  ]);
  await use(session, tools.command('touch approved'));
  expect([seen('marzipan'), readdirSync(cwd).sort()]).toEqual([0, ['approved', 'note']]);
});
