import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { agentProfile, offlineOptions, startScriptedModel } from 'agent-reins/testing';
import { expect, onTestFinished, test } from 'vitest';
import { agentPath } from '../agents/install.js';
import { scratch } from '../support/puppet.js';
import { call, realAgent, runTurn } from '../support/real-agent.js';
import { commit } from '../support/repository.js';
import { SANDBOX } from './conformance.js';
import { startSshd } from './sshd.js';
import { shells } from './support.js';

const sshd = await startSshd();

/** Options for a real CLI that leave its home to Reins. Whatever it needs there is seeded. */
async function inOwnHome(kind, script) {
  const model = await startScriptedModel(script);
  onTestFinished(() => model.close());
  const template = scratch();
  const { env: given, ...options } = offlineOptions(kind, { model, home: template, executable: agentPath(kind) });
  const { HOME: _home, TMPDIR: _temp, ...env } = given;
  const files = readdirSync(template, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  const seed = Object.fromEntries(paths.map((path) => [path.slice(template.length + 1), readFileSync(path, 'utf8')]));
  return { model, options: { ...options, env, seed } };
}

test('under allow-all in the sandbox, a write outside fails, by a tool and by a command', async () => {
  const { start, model, root, cwd } = await realAgent('claude');
  const targets = [join(root, 'beside'), '/var/lib/reins-test-escaped'];
  for (const path of targets)
    model.add(call('Write', { file_path: path, content: 'x' }), call('Bash', { command: `touch ${path}` }));
  model.add(call('Bash', { command: 'touch inside' }), 'Done.');
  const { all } = await runTurn(await start({ executor: SANDBOX, permissions: 'allow-all' }));
  expect(all('tool.completed').map(({ isError }) => isError)).toEqual([true, true, true, true, false]);
  expect([...targets, join(cwd, 'inside')].map(existsSync)).toEqual([false, false, true]);
});

test("eight sandboxed sessions in worktrees of one repository do not see each other's edits", {
  timeout: 240_000,
}, async () => {
  const { options } = await inOwnHome('claude', ({ messages, toolResults }) =>
    toolResults.length > 0
      ? toolResults[0].text
      : call('Bash', { command: /RUN (.*)/.exec(messages.findLast(({ text }) => text.includes('RUN ')).text)[1] }),
  );
  const cwd = scratch();
  commit(cwd, { 'shared.txt': 'base\n' });
  const { runtime } = await shells();
  const place = {
    cwd,
    executor: SANDBOX,
    workspace: { type: 'worktree' },
    permissions: 'allow-all',
    timeouts: { startup: 120_000 },
  };
  const sessions = await Promise.all(Array.from({ length: 8 }, () => runtime.startSession({ ...options, ...place })));
  const inEach = (command) =>
    Promise.all(sessions.map(async (session, n) => (await session.send(`RUN ${command(n)}`)).text()));
  await inEach((n) => `echo edit-${n} >> shared.txt`);
  const everywhere = [cwd, ...sessions.map((session) => session.cwd)].map((folder) => `${folder}/shared.txt`).join(' ');
  const seen = await inEach(() => `grep -hs edit ${everywhere}; git status --short`);
  expect(seen).toEqual(sessions.map((_, n) => `edit-${n}\n M shared.txt`));
  for (const [n, { id }] of sessions.entries()) {
    expect((await (await runtime.worktree(id)).diff()).match(/^\+edit.*/gm)).toEqual([`+edit-${n}`]);
  }
  expect(readFileSync(join(cwd, 'shared.txt'), 'utf8')).toBe('base\n');
});

test.each([
  ['claude', 'prefixed'],
  ...['claude', 'codex', 'pi', 'opencode', 'acp:gemini', 'acp:claude-code', 'acp:codex'].map((kind) => [
    kind,
    'executor',
  ]),
])('%s works on files that only the far side has, and resumes there (%s)', { timeout: 120_000 }, async (kind, way) => {
  const { tools, instructionsFile } = agentProfile(kind);
  // Gemini CLI's own tools refuse a path with a double quote.
  const name = kind === 'acp:gemini' ? kind : `"${kind} ${way}"`;
  const cwd = join(sshd.far, `it's ${name} $HOME`);
  sshd.sh(
    'mkdir "$1" "$1-outside"; cd "$1"; echo "Mind the quince." > "$2"; ln -s "$1-outside" out',
    cwd,
    instructionsFile,
  );
  const write = (name) => ({ toolCalls: [tools.write(join(cwd, name), 'sloe\n')] });
  const { model, options } = await inOwnHome(kind, [write('new.txt'), write('out/escaped'), 'Done.', 'Again.']);
  const { runtime } = await shells();
  const place = { cwd, executor: sshd[way], permissions: 'allow-edits', onRequest: () => ({ type: 'deny' }) };
  const session = await runtime.startSession({ ...options, ...place });
  const { all, error } = await runTurn(session, 'Remember the medlar.');
  expect([error, all('file.changed')]).toEqual([undefined, [expect.objectContaining({ change: 'created' })]]);
  expect(sshd.sh('cd "$1"; cat new.txt; ls out/', cwd)).toBe('sloe\n');
  await session.close();
  expect((await runTurn(await runtime.openSession(session.id))).text).toBe('Again.');
  expect(JSON.stringify(model.requests.at(-1).body)).toMatch(/^(?=.*Mind the quince)(?=.*Remember the medlar)/s);
});
