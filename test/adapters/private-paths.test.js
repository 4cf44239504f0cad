import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { agentProfile } from 'agent-reins/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { call, realAgent, runTurn } from '../support/real-agent.js';
import { ripgrepFolder } from '../support/ripgrep.js';

/** Starts a read-only session whose store lies in its workspace, beside `note.txt`. */
async function besideTheStore(kind, files) {
  const agent = await realAgent(kind, {
    script: () => 'Done.',
    files: { 'workspace/note.txt': 'word loquat\n', ...files },
  });
  if (files) vi.stubEnv('XDG_STATE_HOME', join(agent.cwd, 'state'));
  const runtime = await createRuntime({ store: join(agent.cwd, 'agents.db'), sealKey: '0'.repeat(64) });
  onTestFinished(() => runtime.close());
  symlinkSync(agent.cwd, join(agent.cwd, 'here'));
  const env = { PATH: `${ripgrepFolder()}:${process.env.PATH}` };
  const session = await runtime.startSession(
    agent.options({ permissions: 'read-only', env, metadata: { note: 'word marzipan' } }),
  );
  const search = async (name, input) => {
    agent.model.add(call(name, { pattern: 'word [lm]', ...input }));
    await runTurn(session);
    return agent.model.requests.at(-1).toolResults[0].text;
  };
  return { search, modelSaw: (text) => JSON.stringify(agent.model.requests).includes(text) };
}

const STATE = { 'workspace/state/reins/homes/other/login': 'word marzipan\n' };

test.each(['pi', 'opencode'])(
  "a search by %s finds the workspace's files, and none of Reins' own",
  async (kind) => {
    const { search, modelSaw } = await besideTheStore(kind, STATE);
    expect(await search('grep', {})).toContain('loquat');
    expect(await search('grep', { path: 'here', context: 1 })).toContain('loquat');
    expect(await search('grep', { path: 'state' })).toBe('No matches found');
    for (const path of ['agents.db', 'agents.db-wal', 'state/reins']) await search('grep', { path });
    expect(modelSaw('marzipan')).toBe(false);
  },
  60_000,
);

test('Gemini CLI searches beside the store, and not in it', async () => {
  const { search, modelSaw } = await besideTheStore('acp:gemini');
  expect(await search('grep_search', {})).toContain('loquat');
  for (const input of [
    { dir_path: 'agents.db-wal' },
    { dir_path: 'agents.db-wal', no_ignore: true },
    { pattern: '-aeword' },
  ])
    await search('grep_search', input);
  expect(modelSaw('marzipan')).toBe(false);
}, 60_000);

test('Gemini CLI does not search unasked where the state folder lies in the workspace', async () => {
  const { search } = await besideTheStore('acp:gemini', STATE);
  expect(await search('grep_search', {})).toContain('The permission mode is read-only.');
}, 60_000);

const SEARCHES = {
  claude: call('Grep', { pattern: 'word.[lm]', output_mode: 'content' }),
  codex: call('exec_command', { cmd: 'grep -r word.[lm] .' }),
  'acp:codex': call('exec_command', { cmd: 'grep -r word.[lm] .' }),
  opencode: call('grep', { pattern: 'word.[lm]' }),
  pi: call('grep', { pattern: 'word.[lm]' }),
  'acp:gemini': call('grep_search', { pattern: 'word.[lm]' }),
};

test.each(Object.entries(SEARCHES))(
  "in a workspace that holds the temporary folder, %s reads none of a later session's files there",
  async (kind, search) => {
    const agent = await realAgent(kind, { script: () => 'Done.', files: { 'workspace/note.txt': 'word-loquat\n' } });
    const other = await realAgent('codex');
    vi.stubEnv('TMPDIR', agent.cwd);
    onTestFinished(() => vi.unstubAllEnvs());
    const env = { PATH: `${ripgrepFolder()}:${process.env.PATH}` };
    const session = await agent.start({ permissions: 'read-only', env });
    await other.start({ env: { DEPLOY_KEY: 'word-marzipan' } });
    const withheld = execFileSync('grep', ['-rl', 'word-marzipan', agent.cwd], { encoding: 'utf8' }).trim();

    const reads = [withheld, join(agent.cwd, 'note.txt')].map((path) => agentProfile(kind).tools.read(path));
    for (const step of [search, ...reads.map(({ name, input }) => call(name, input))]) {
      agent.model.add(step);
      await runTurn(session);
    }
    const seen = JSON.stringify(agent.model.requests);
    expect([seen.includes('loquat'), seen.includes('marzipan')]).toEqual([true, false]);
  },
  90_000,
);

/** Starts a session in a runtime whose TMPDIR is a new folder. Its secret goes into a temporary file. */
async function hostWithTemp(folder) {
  const other = await realAgent('codex');
  mkdirSync(folder);
  const usual = process.env.TMPDIR;
  vi.stubEnv('TMPDIR', folder);
  await other.start({ env: { DEPLOY_KEY: 'word-marzipan' } });
  vi.stubEnv('TMPDIR', usual);
}

test.each(Object.entries({ ...SEARCHES, 'acp:claude-code': SEARCHES.claude }))(
  'a search by %s leaves out the temporary files of hosts with another TMPDIR, whether they started before or after it',
  async (kind, search) => {
    const agent = await realAgent(kind, { script: () => 'Done.', files: { 'workspace/note.txt': 'word-loquat\n' } });
    const [before, after] = ['before', 'after'].map((name) => join(agent.cwd, name));
    await hostWithTemp(before);
    expect(execFileSync('grep', ['-rl', 'word-marzipan', before], { encoding: 'utf8' })).not.toBe('');
    const env = { PATH: `${ripgrepFolder()}:${process.env.PATH}` };
    const session = await agent.start({ permissions: 'read-only', env });
    await hostWithTemp(after);

    const { name, input } = agentProfile(kind).tools.read(join(agent.cwd, 'note.txt'));
    agent.model.add(search, call(name, input));
    await runTurn(session);
    const seen = JSON.stringify(agent.model.requests);
    expect([seen.includes('loquat'), seen.includes('marzipan')]).toEqual([true, false]);
  },
  120_000,
);
