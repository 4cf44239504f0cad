import { join } from 'node:path';
import { agentProfile } from 'agent-reins/testing';
import { describe, expect, test } from 'vitest';
import { runBare } from '../../support/bare-agent.js';
import { realAgent, runTurn } from '../../support/real-agent.js';
import { commit, git } from '../../support/repository.js';
import { FOLDERS, lay, marksIn, REPOSITORY, repositories } from './repositories.js';

const SEED = Number(process.env.FUZZ_SEED ?? 1);
const RUNS = Number(process.env.FUZZ_RUNS ?? 2);

/** These share their code for instructions with another kind. */
const SHARING = ['acp:claude-code', 'acp:codex'];

/** What the bare CLI needs in the home to load a repository's settings, or to take a key. */
const TRUST = {
  'acp:codex': (root) => TRUST.codex(root),
  codex: (root) => ({ 'home/.codex/config.toml': `[projects."${join(root, REPOSITORY)}"]\ntrust_level = "trusted"\n` }),
  'acp:gemini': () => ({
    'home/.gemini/settings.json': {
      privacy: { usageStatisticsEnabled: false },
      security: { auth: { selectedType: 'gemini-api-key' } },
    },
  }),
};

/** Has the model read a file in each folder below `cwd`, under Reins and then bare, and compares what it is told at each step. */
async function expectLikeBare({ root, model, options, runtime }, cwd) {
  const given = options({ cwd });
  if (given.agent === 'acp:gemini') given.model = 'gemini-2.5-flash';
  const reads = FOLDERS.map((folder) => join(root, REPOSITORY, folder, 'code.txt'))
    .filter((path) => path.startsWith(cwd))
    .map((path) => ({ toolCalls: [agentProfile(given.agent).tools.read(path)] }));

  model.add(...reads, 'Done', ...reads, 'Done');
  await runTurn(await runtime.startSession({ ...given, permissions: 'read-only', systemPrompt: 'Be brief.' }));
  await runBare(given);

  const marks = marksIn(model.requests);
  const [ours, bare] = [marks.slice(0, reads.length + 1), marks.slice(reads.length + 1)];
  expect(ours).toEqual(bare);
  expect(bare.at(-1)).not.toEqual([]);
}

describe.each(['claude', 'acp:claude-code', 'codex', 'acp:codex', 'pi', 'opencode', 'acp:gemini'])('%s', (kind) => {
  test.each(repositories(kind, SEED, SHARING.includes(kind) ? Math.ceil(RUNS / 2) : RUNS))(
    `gets the instructions of the bare CLI at each step, in repository %# of seed ${SEED}`,
    async ({ start, files }) => {
      const agent = await realAgent(kind);
      lay(agent.root, { ...files, ...TRUST[kind]?.(agent.root) });
      await expectLikeBare(agent, join(agent.root, REPOSITORY, start));
    },
  );
});

describe.each(['claude', 'acp:claude-code'])("%s gets a user's rule for certain paths", (kind) => {
  const files = { 'home/.claude/rules/db.md': '---\npaths: ["db/**"]\n---\nMARK_users_db_rule' };

  test('as the bare CLI does, below the home', async () => {
    const agent = await realAgent(kind);
    lay(agent.root, files);
    await expectLikeBare(agent, join(agent.root, REPOSITORY));
  });

  test('with its condition, outside the home', async () => {
    const { start, model } = await realAgent(kind, { files, script: ['Done'] });
    await runTurn(await start());
    expect(marksIn(model.requests)).toEqual([['MARK_users_db_rule']]);
    expect(JSON.stringify(model.requests[0].body)).toMatch(/only when you work on files.{0,120}db\/\*\*/);
  });
});

test('Pi, in a worktree inside its main checkout, gets only its own copy of the instructions', async () => {
  const agent = await realAgent('pi');
  const checkout = join(agent.root, REPOSITORY);
  commit(checkout, { 'AGENTS.md': 'MARK_root' });
  git(checkout, 'worktree', 'add', '--quiet', 'trees/one');
  await expectLikeBare(agent, join(checkout, 'trees/one'));
});

test("Codex finds the project's root and cuts its instructions as the user's settings say", async () => {
  const agent = await realAgent('codex');
  lay(agent.root, {
    'home/.codex/config.toml': 'project_root_markers = [".top"]\nproject_doc_max_bytes = 22\n',
    'home/my work/.top': '',
    'home/my work/AGENTS.md': 'MARK_above',
    [join(REPOSITORY, 'AGENTS.md')]: 'MARK_root_that_is_cut',
    [join(REPOSITORY, 'db/AGENTS.md')]: 'MARK_beyond',
  });
  await expectLikeBare(agent, join(agent.root, REPOSITORY, 'db'));
});
