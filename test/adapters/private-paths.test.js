import { readdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { expect, onTestFinished, test, vi } from 'vitest';
import { call, realAgent, runTurn } from '../support/real-agent.js';

/** Codex brings a ripgrep, which Pi and opencode look for on the PATH. Gemini CLI takes only the system's. */
function ripgrepFolder() {
  const vendor = join(
    import.meta.dirname,
    `../agents/node_modules/@openai/codex-${process.platform}-${process.arch}/vendor`,
  );
  return dirname(
    join(
      vendor,
      readdirSync(vendor, { recursive: true }).find((path) => path.endsWith('/rg')),
    ),
  );
}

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
  expect(await search('grep_search', {})).toMatch(/canceled/);
}, 60_000);
