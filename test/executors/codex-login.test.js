import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { realAgent, runTurn } from '../support/real-agent.js';
import { SANDBOX } from './conformance.js';
import { startSshd } from './sshd.js';

const sshd = await startSshd();
const here = (command, ...args) => execFileSync('sh', ['-ec', command, 'sh', ...args], { encoding: 'utf8' });

const keyOf = (source) => `sk-made-up-login-of-${source}`;
const login = (source) => ({ auth_mode: 'apikey', OPENAI_API_KEY: keyOf(source) });
const LOGINS = {
  'home/.codex/auth.json': login('default'),
  'moved/auth.json': login('variable'),
  'work/auth.json': login('home'),
  'saved.json': login('file'),
};

/** A host whose user has `LOGINS`. Its sessions get a home of their own, whose settings name the scripted model. */
async function hostWithLogins(executor) {
  const { root, home, model, options, read } = await realAgent('codex', { script: () => 'Done.', files: LOGINS });
  vi.stubEnv('HOME', home);
  vi.stubEnv('CODEX_HOME', undefined);
  const runtime = await createRuntime({
    store: join(root, 'sessions.db'),
    sealKey: '0'.repeat(64),
    stateDir: join(root, 'state'),
  });
  onTestFinished(() => runtime.close());
  const seed = { '.codex/config.toml': `openai_base_url = "${model.url}/v1"\n` };
  const env = { HOME: undefined, TMPDIR: undefined, OPENAI_BASE_URL: undefined };
  const start = (copyLogin) => runtime.startSession(options({ auth: 'inherit', executor, seed, env, copyLogin }));
  return { root, model, read, start };
}

describe.each([
  ['in the sandbox', SANDBOX, here, (root) => join(root, 'state')],
  ['over ssh', sshd.executor, sshd.sh, () => sshd.far],
])('%s', (_, executor, sh, placeOf) => {
  test.each([
    ['default', () => true],
    ['variable', (root) => vi.stubEnv('CODEX_HOME', join(root, 'moved')) && true],
    ['home', (root) => ({ home: join(root, 'work') })],
    ['file', (root) => ({ file: join(root, 'saved.json') })],
  ])('Codex runs on a copied login (%s), which is gone once the session has closed', async (source, choose) => {
    const { root, model, read, start } = await hostWithLogins(executor);
    const copies = () => sh('grep -rlF "$1" "$2" || [ $? = 1 ]', keyOf(source), placeOf(root)).match(/.+/g) ?? [];
    const session = await start(choose(root));
    await runTurn(session);
    expect(model.requests.map(({ credential }) => credential)).toEqual([keyOf(source)]);
    expect(copies()).toEqual([expect.stringMatching(/\/\.codex\/auth\.json$/)]);
    expect(sh('stat -c %a "$1"', copies()[0])).toBe('600\n');
    await session.close();
    expect(copies()).toEqual([]);
    expect(Object.keys(LOGINS).map((path) => JSON.parse(read(path)))).toEqual(Object.values(LOGINS));
  });

  test('without copyLogin, Codex is logged out', async () => {
    const { start } = await hostWithLogins(executor);
    await expect(start()).rejects.toMatchObject({ code: 'auth', message: expect.stringContaining('not logged in') });
  });
});
