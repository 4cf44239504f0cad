import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { realAgent } from '../support/real-agent.js';
import { scripted } from '../support/scripted.js';

test.each(['claude', 'codex', 'pi', 'opencode', 'acp:gemini', 'acp:claude-code', 'acp:codex'])(
  'a diagnosis of %s finds its version and its key, with no model call and no conversation',
  async (kind) => {
    const { runtime, options, model, home } = await realAgent(kind);
    const { version, tested, problem, ...found } = await runtime.diagnose(options());
    expect([version, problem]).toEqual([tested, undefined]);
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

test('a program that is too old has its version and its fix', async () => {
  const { runtime, options, write } = await realAgent('claude');
  expect(await runtime.diagnose(options({ executable: write('old', '#!/bin/sh\necho 0.1.2\n', 0o755) }))).toMatchObject(
    {
      ...{ installed: true, version: '0.1.2', login: 'unknown', billing: { route: 'none' } },
      ...{ problem: { code: 'not_installed' }, fix: expect.stringContaining('install') },
    },
  );
});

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
