import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { approve, realCodex, sandboxed, tools } from '../adapters/codex/support.js';
import { agentPath } from '../agents/install.js';

const FILES = { 'home/.ssh/id_ed25519': 'secret-key\n', 'workspace/note': 'loquat\n' };

/** A Codex for which these files lie over `/etc`, in a mount namespace of its own. */
async function codexWithEtc(etc, files) {
  const codex = await realCodex({ files: { ...FILES, ...files } });
  for (const [path, text] of Object.entries(etc)) codex.write(`etc/${path}`, text);
  const mount = `mount -t overlay overlay -o lowerdir=${codex.root}/etc:/etc /etc`;
  const script = `#!/bin/sh\nexec unshare --mount sh -c '${mount} && exec "$@"' sh '${agentPath('codex')}' "$@"\n`;
  const executable = codex.write('codex', script, 0o755);
  return { ...codex, start: (options) => codex.start({ executable, ...options }) };
}

test.each([
  ['full access', 'allowed_sandbox_modes = ["read-only", "workspace-write"]'],
  ['writing and other policies', 'allowed_sandbox_modes = ["read-only"]\nallowed_approval_policies = ["on-request"]'],
  [
    'every profile but two',
    'default_permissions = ":workspace"\nallowed_permission_profiles = { ":read-only" = true, ":workspace" = true }',
  ],
])('each mode holds in an organisation that forbids %s', async (name, requirements) => {
  const rules = { 'home/.codex/rules/default.rules': 'prefix_rule(pattern = ["cat"], decision = "allow")\n' };
  const { start, use, cwd, home, seen } = await codexWithEtc({ 'codex/requirements.toml': requirements }, rules);
  for (const permissions of ['read-only', 'allow-reads', 'allow-edits', 'allow-all']) {
    const asked = [];
    const onRequest = ({ action }) => {
      asked.push(action.type);
      return { type: action.command.includes('touch') ? 'approve' : 'deny' };
    };
    const session = await start({ permissions, onRequest });
    if (permissions !== 'allow-all') await use(session, sandboxed(`cat ${home}/.ssh/id_ed25519`));
    const { result } = await use(session, sandboxed('head note'));
    const { status } = await use(session, tools.command(`touch ${permissions}`));
    const readsUnasked = permissions === 'allow-all' || name !== 'every profile but two';
    expect([status, result.includes('loquat'), seen('secret-key')]).toEqual(['completed', readsUnasked, 0]);
    expect([existsSync(join(cwd, permissions)), asked.length > 0]).toEqual([
      permissions !== 'read-only',
      permissions === 'allow-reads' || permissions === 'allow-edits',
    ]);
    await session.close();
  }
});

test('where the login shell is a plain sh, only an approved command has the credentials', async () => {
  const passwd = readFileSync('/etc/passwd', 'utf8').replace(/^(root:.*:).*$/m, '$1/bin/sh');
  const { start, use, home } = await codexWithEtc({ passwd }, { 'home/.profile': 'export FRUIT=medlar\n' });
  const session = await start({ env: { GH_TOKEN: 'secret-token' }, onRequest: approve });
  const cmd = 'echo "<$0 $HOME $GH_TOKEN $FRUIT>"';
  expect((await use(session, sandboxed(cmd))).result).toContain(`</bin/sh ${home}  >`);
  expect((await use(session, tools.command(cmd))).result).toContain(`</bin/sh ${home} secret-token medlar>`);
});
