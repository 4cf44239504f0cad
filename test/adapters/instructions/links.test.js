import { existsSync, symlinkSync } from 'node:fs';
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

  test('loads no file that leads out, however a command spells the way to it', async () => {
    const agent = await realAgent(kind);
    const commands = {
      "it's": `cat "it's/code.txt"`,
      'say "hi"': `cat 'say "hi"/code.txt'`,
      'Two Words': `# it's late\ncat 'Two Words/code.txt'`,
      'split/line': 'cat spl\\\nit/line/code.txt',
      'glob*': "cat 'glob*/code.txt'",
      $variable: "cat '$variable/code.txt'",
      'e\u0301te\u0301': 'cat e\u0301te\u0301/code.txt',
      matched: 'cat m*d/code.txt',
      assigned: 'A=assi; cat "$A"gned/code.txt',
      absolute: 'cat "$PWD/absolute/code.txt"',
      looped: 'cat loop/loop/looped/code.txt',
      'moved/on': 'cd moved && cat on/code.txt',
    };
    const folders = Object.keys(commands).flatMap((folder, index) => [
      [`outside/${index}.md`, `MARK_outside_${index}`],
      [join(REPOSITORY, folder, 'CLAUDE.md'), { to: `outside/${index}.md` }],
      [join(REPOSITORY, folder, 'code.txt'), 'Code'],
    ]);
    lay(agent.root, {
      ...Object.fromEntries(folders),
      ...inRepository({ "pkg's/CLAUDE.md": 'MARK_inside', "pkg's/code.txt": 'Code' }),
    });
    symlinkSync('.', join(agent.root, REPOSITORY, 'loop'));
    const calls = [`cat "pkg's/code.txt"`, ...Object.values(commands)].map(tools.command);
    const { marks, turn } = await marksAfter(agent, { calls });
    expect(marks).toEqual(['MARK_inside']);
    expect(turn.all('tool.completed').filter(({ isError }) => isError)).toEqual([]);
  });

  test("a skill's @path is a read, to which the mode applies", async () => {
    const agent = await realAgent(kind);
    const skill = (text) => `---\ndescription: Helps\n---\n${text}`;
    const secret = join(agent.outside, 'secret.md');
    lay(agent.root, {
      ...SECRET,
      'home/notes.md': 'MARK_home',
      'inside/SKILL.md': skill(`See @db/style.md, @\${CLAUDE_SKILL_DIR}/own.md and @/lib/missing.`),
      'inside/own.md': 'MARK_own',
      'prose/SKILL.md': skill('MARK_prose uses @scope/package and the alias @/ too.'),
      'outer/SKILL.md': skill(`See @${secret}.`),
      'kit/.claude-plugin/plugin.json': { name: 'kit' },
      'kit/skills/home/SKILL.md': skill('See @"~/notes.md"'),
      'kit/skills/linked/SKILL.md': skill('See @out.md#L1'),
      'kit/commands/review.md': skill('Review @$ARGUMENTS'),
      ...inRepository({ 'db/style.md': 'MARK_style', 'db/CLAUDE.md': OUT, 'out.md': OUT }),
    });
    const skills = ['inside', 'prose', 'outer', 'kit'].map((name) => join(agent.root, name));
    const use = (skill, args) => ({ name: 'Skill', input: { skill, args } });
    const calls = ['reins:inside', 'reins:prose', 'reins:outer', 'kit:home', 'kit:linked'].map((name) => use(name));
    calls.push(use('kit:review', secret), use('kit:review', `${secret} please`));
    const asked = [];
    const onRequest = ({ action }) => {
      asked.push(action.paths);
      return { type: action.paths?.[0].endsWith('notes.md') ? 'approve' : 'deny' };
    };
    const { marks } = await marksAfter(agent, { calls, skills, permissions: 'allow-reads', onRequest });
    expect(marks).toEqual(['MARK_home', 'MARK_own', 'MARK_prose', 'MARK_style']);
    const link = join(agent.root, REPOSITORY, 'out.md');
    expect(asked).toEqual([[secret], [join(agent.home, 'notes.md')], [link], [secret], undefined]);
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
