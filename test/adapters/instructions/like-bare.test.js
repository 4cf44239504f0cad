import { join } from 'node:path';
import { agentProfile } from 'agent-reins/testing';
import { describe, expect, test } from 'vitest';
import { runBare } from '../../support/bare-agent.js';
import { realAgent, runTurn } from '../../support/real-agent.js';
import { FOLDERS, lay, marksIn, REPOSITORY, repositories } from './repositories.js';

const SEED = Number(process.env.FUZZ_SEED ?? 1);
const RUNS = Number(process.env.FUZZ_RUNS ?? 2);

/** What the bare CLI needs in the home to load a repository's settings, or to take a key. */
const TRUST = {
  codex: (root) => ({ 'home/.codex/config.toml': `[projects."${join(root, REPOSITORY)}"]\ntrust_level = "trusted"\n` }),
  'acp:gemini': () => ({
    'home/.gemini/settings.json': {
      privacy: { usageStatisticsEnabled: false },
      security: { auth: { selectedType: 'gemini-api-key' } },
    },
  }),
};

describe.each(['claude', 'acp:claude-code', 'codex', 'pi', 'opencode', 'acp:gemini'])('%s', (kind) => {
  test.each(repositories(kind, SEED, RUNS))(
    `gets the instructions of the bare CLI at each step, in repository %# of seed ${SEED}`,
    async ({ start, files }) => {
      const { root, model, options, runtime } = await realAgent(kind);
      lay(root, { ...files, ...TRUST[kind]?.(root) });
      const cwd = join(root, REPOSITORY, start);
      const given = options({ cwd, ...(kind === 'acp:gemini' && { model: 'gemini-2.5-flash' }) });
      const reads = FOLDERS.map((folder) => join(root, REPOSITORY, folder, 'code.txt'))
        .filter((path) => path.startsWith(cwd))
        .map((path) => ({ toolCalls: [agentProfile(kind).tools.read(path)] }));

      model.add(...reads, 'Done', ...reads, 'Done');
      await runTurn(await runtime.startSession({ ...given, permissions: 'read-only', systemPrompt: 'Be brief.' }));
      await runBare(given);

      const marks = marksIn(model.requests);
      const [ours, bare] = [marks.slice(0, reads.length + 1), marks.slice(reads.length + 1)];
      expect(ours).toEqual(bare);
      expect(bare.at(-1).length).toBeGreaterThan(1);
    },
  );
});
