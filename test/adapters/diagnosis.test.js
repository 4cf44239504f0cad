import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { agentPath } from '../agents/install.js';
import { realAgent } from '../support/real-agent.js';
import { scripted } from '../support/scripted.js';

test.each(['claude', 'codex', 'pi', 'opencode', 'acp:gemini', 'acp:claude-code', 'acp:codex'])(
  'a diagnosis of %s finds its version and its key, with no model call and no conversation',
  async (kind) => {
    const { runtime, options, model, home } = await realAgent(kind);
    const { version, tested, untested, problem, ...found } = await runtime.diagnose(options());
    expect([version, untested, problem]).toEqual([tested, false, undefined]);
    expect(found).toMatchObject({ installed: true, auth: 'apiKey', login: 'found', billing: { route: 'api' } });
    expect(JSON.stringify(found)).not.toContain(options().auth.apiKey);
    expect([model.requests, await runtime.listSessions()]).toEqual([[], []]);
    const files = readdirSync(home, { recursive: true });
    expect(files.filter((path) => path.endsWith('.jsonl'))).toEqual([]);
    if (kind !== 'opencode') return;
    const database = new Database(
      join(
        home,
        files.find((path) => path.endsWith('reins.db')),
      ),
    );
    const tables = database
      .prepare("select name from sqlite_master where type = 'table' and name like 'session%'")
      .pluck()
      .all();
    expect([...new Set(tables.map((name) => database.prepare(`select count(*) from ${name}`).pluck().get()))]).toEqual([
      0,
    ]);
    database.close();
  },
);

test("a plan's login is told from a key", async () => {
  const claudeAiOauth = {
    accessToken: 'made-up',
    expiresAt: 4e12,
    scopes: ['user:inference'],
    subscriptionType: 'max',
  };
  const { runtime, options } = await realAgent('claude', {
    files: { 'home/.claude/.credentials.json': { claudeAiOauth } },
  });
  const { billing } = await runtime.diagnose(options({ auth: 'subscription', env: { ANTHROPIC_BASE_URL: undefined } }));
  expect(billing).toEqual({ route: 'subscription', source: expect.stringMatching(/max/i) });
});

// The words are those of real older releases.
test.each([
  ['claude', `echo "error: unknown option '--await-initialize'" >&2`, 'the option --await-initialize'],
  [
    'acp:claude-code',
    `[ "$1" = --cli ] || exec '${agentPath('acp:claude-code')}'\necho "error: unknown option '--initialize-fields=settings'" >&2`,
    'the option --initialize-fields',
  ],
  ['pi', 'echo "Error: Unknown options: --no-approve, --session-id" >&2', 'the options --no-approve and --session-id'],
  ['acp:gemini', 'echo "--approval-mode --policy --experimental-acp --help"', 'the options --acp and --admin-policy'],
])('an old %s is refused for what it lacks, with its version and its fix', async (kind, refusal, lack) => {
  const { runtime, options, write } = await realAgent(kind);
  const executable = write('old', `#!/bin/sh\n[ "$1" = --version ] && exec echo 0.1.2\n${refusal}\nexit 1\n`, 0o755);
  const problem = { code: 'not_installed', retryable: false, message: expect.stringContaining(`lacks ${lack},`) };
  await expect(runtime.startSession(options({ executable }))).rejects.toMatchObject(problem);
  const found = { problem, fix: expect.stringContaining('install') };
  expect(await runtime.diagnose(options({ executable }))).toMatchObject({ version: '0.1.2', untested: true, ...found });
});

test.each([
  [
    'claude',
    'Now using node v20.11.0 (npm v10.2.4)\nv20.11.0\n2.0.1 (Claude Code)\nmise 2026.1.2 is available\n3.3.3',
    '2.0.1',
  ],
  ['codex', 'codex-wrapper 3.1.4\ncodex-cli 0.9.0-alpha.2\nvolta 2.0.2', '0.9.0-alpha.2'],
  ['pi', 'v22.19.0\n\x1b[1m0.1.2\x1b[0m\nUpdate available: 9.9.9', '0.1.2'],
  ['opencode', 'asdf 0.16.0\nopencode v2.0.0', '2.0.0'],
  ['pi', 'mise 2026.1.2\nNo such tool', undefined],
])('the version of %s is told from what a wrapper prints: %j', async (kind, printed, version) => {
  const { runtime, options, write } = await realAgent(kind);
  const script = `#!/bin/sh\n[ "$1" = --version ] && exec cat '${write('printed', `${printed}\n`)}'\nexit 1\n`;
  expect((await runtime.diagnose(options({ executable: write('wrapper', script, 0o755) }))).version).toBe(version);
});

test.each(['claude', 'codex', 'pi'])(
  "%s's handshake outranks a wrapper that answers --version itself",
  async (kind) => {
    const { runtime, options, write } = await realAgent(kind);
    const script = `#!/bin/sh\n[ "$1" = --version ] && exec echo 0.1.2\nexec '${options().executable}' "$@"\n`;
    const { version, tested } = await runtime.diagnose(options({ executable: write('wrapper', script, 0o755) }));
    expect(version).toBe(tested);
  },
);

test('of an adapter that reports nothing, nothing is guessed', async () => {
  const { runtime, awake } = await scripted([]);
  expect(await runtime.diagnose({ agent: 'scripted' })).toMatchObject({
    login: 'unknown',
    billing: { route: 'unknown' },
  });
  expect(awake()).toBe(0);
  await expect(runtime.diagnose({ agent: 'scripted', signal: AbortSignal.abort() })).rejects.toMatchObject({
    code: 'cancelled',
  });
});
