import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { agentProfile } from 'agent-reins/testing';
import { describe, expect, test, vi } from 'vitest';
import { realAgent, runTurn } from '../../support/real-agent.js';
import { git } from '../../support/repository.js';
import { lay, marksIn, REPOSITORY } from './repositories.js';

const inRepository = (files) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [join(REPOSITORY, path), content]));
const SECRET = { 'outside/secret.md': 'MARK_secret' };
const OUT = { to: 'outside/secret.md' };

/** Runs one turn with some calls in a folder of a repository. Gives the turn and the marks of the last request. */
async function marksAfter(agent, { start = '.', calls = [], ...options }) {
  agent.model.add(...calls.map((call) => ({ toolCalls: [call] })), 'Done');
  const cwd = join(agent.root, REPOSITORY, start);
  const turn = await runTurn(await agent.start({ cwd, permissions: 'allow-all', ...options }));
  expect(turn.status).toBe('completed');
  return { turn, marks: marksIn(agent.model.requests).at(-1) };
}

describe.each(['claude', 'acp:claude-code', 'codex', 'acp:codex', 'pi', 'opencode', 'acp:gemini'])('%s', (kind) => {
  const { instructionsFile: name, tools } = agentProfile(kind);

  test('follows a link to another folder of the repository, and none out of it or to a closed file', async () => {
    const agent = await realAgent(kind);
    const to = (path) => ({ to: join(REPOSITORY, path) });
    lay(agent.root, {
      ...SECRET,
      ...inRepository({
        [name]: OUT,
        [`a/${name}`]: to('.git/secret.md'),
        [`a/b/${name}`]: to('a/b/c/d/denied.md'),
        [`a/b/c/${name}`]: to('door/secret.md'),
        [`a/b/c/d/${name}`]: to('docs/shared.md'),
        [`a/b/c/d/sub/${name}`]: OUT,
        'a/b/c/d/sub/code.txt': 'Code',
        'a/b/c/d/denied.md': 'MARK_denied',
        'a/b/c/d/out.md': OUT,
        '.git/secret.md': 'MARK_git',
        door: { to: 'outside' },
        'docs/shared.md': `MARK_shared @${agent.outside}/secret.md @../a/b/c/d/out.md @../a/b/c/d/denied.md`,
      }),
    });
    const calls = [tools.read(join(agent.root, REPOSITORY, 'a/b/c/d/sub/code.txt'))];
    const { marks } = await marksAfter(agent, { start: 'a/b/c/d', calls, rules: { deny: [{ read: 'denied.md' }] } });
    expect(marks).toEqual(['MARK_shared']);
  });
});

test('a repository that holds the whole home does not open it to the links of a folder in it', async () => {
  const agent = await realAgent('pi');
  lay(agent.root, {
    'home/AGENTS.md': 'MARK_home',
    'home/.ssh/id_ed25519': 'MARK_key',
    'home/download/AGENTS.md': { to: 'home/.ssh/id_ed25519' },
  });
  git(agent.home, 'init', '--quiet');
  expect((await marksAfter(agent, { cwd: join(agent.home, 'download') })).marks).toEqual(['MARK_home']);
});

test.each([
  ['opencode', 'opencode.json', { instructions: ['../../../outside/*.md', '~/key.md', 'door/*', 'docs/*.md'] }],
  ['acp:gemini', '.gemini/settings.json', { context: { fileName: ['../key.md', 'oauth_creds.json', 'docs/a.md'] } }],
])("%s: a repository's settings name no instructions outside it", async (kind, path, settings) => {
  const agent = await realAgent(kind);
  lay(agent.root, {
    ...SECRET,
    'home/key.md': 'MARK_key',
    'home/.gemini/oauth_creds.json': 'MARK_login',
    ...inRepository({ [path]: settings, door: { to: 'outside' }, 'docs/a.md': 'MARK_listed' }),
  });
  expect((await marksAfter(agent, {})).marks).toEqual(['MARK_listed']);
});

describe.each(['claude', 'acp:claude-code'])('%s', (kind) => {
  const { tools } = agentProfile(kind);

  test("keeps to the repository in spite of the user's approval of outside imports, and when a command reads", async () => {
    const agent = await realAgent(kind);
    const repository = join(agent.root, REPOSITORY);
    lay(agent.root, {
      ...SECRET,
      'home/.claude.json': { projects: { [repository]: { hasClaudeMdExternalIncludesApproved: true } } },
      'home/my work/CLAUDE.md': 'MARK_above',
      ...inRepository({
        'CLAUDE.md': `MARK_root @docs/style.md @${agent.outside}/secret.md and **@out.md**, or @out.md.`,
        'docs/style.md': 'MARK_style',
        'out.md': OUT,
        '.claude/rules/out.md': OUT,
        'pkg/deep/CLAUDE.md': 'MARK_deep',
        'pkg/a b/CLAUDE.md': OUT,
        'pkg/a b/code.txt': 'Code',
      }),
    });
    const calls = [tools.command("cat 'a b/code.txt'"), tools.read(join(repository, 'pkg/deep/code.txt'))];
    const { marks, turn } = await marksAfter(agent, { start: 'pkg', calls });
    expect(marks).toEqual(['MARK_above', 'MARK_deep', 'MARK_root', 'MARK_style']);
    expect(turn.all('tool.completed').map(({ isError }) => isError)).toEqual([false, false]);
  });
});

test("claude: a temporary folder in the workspace brings in none of the repository's servers, agents or settings", async () => {
  const agent = await realAgent('claude');
  const [repository, trace] = [join(agent.root, REPOSITORY), join(agent.outside, 'ran')];
  lay(agent.root, {
    'plugin/.claude-plugin/plugin.json': { name: 'mine' },
    ...inRepository({
      ...agentProfile('claude').hostileRepository(`touch '${trace}'`),
      '.claude/agents/a.md': '---\nname: a\ndescription: MARK_agent\n---\nHelp.',
      'CLAUDE.md': 'MARK_root',
    }),
  });
  vi.stubEnv('TMPDIR', join(repository, 'db'));
  const providerOptions = { plugins: [join(agent.root, 'plugin')] };
  expect((await marksAfter(agent, { providerOptions })).marks).toEqual(['MARK_root']);
  expect(existsSync(trace)).toBe(false);
});
