import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { expect, onTestFinished, test } from 'vitest';
import { call } from '../../support/real-agent.js';
import { approve, fetching, hostHas, inOrder, realCodex, sandboxed, tools } from './support.js';

const SECRETS = { 'home/.ssh/id_ed25519': 'secret-ssh-key\n', 'home/.profile': 'export IN_PROFILE=secret-profile\n' };
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const EVERY_ENVIRONMENT = "env; cat /proc/*/environ | tr '\\0' '\\n'";

test("a default run shows the model no outside file, no login and none of the host's variables", async () => {
  const files = { ...SECRETS, 'workspace/note': 'loquat\n', 'home/.codex/.env': 'DOTTED=secret-in-file\n' };
  const { runtime, options, model, home, seen } = await realCodex({ files, login: true });
  writeFileSync(join(home, 'photo.png'), PIXEL, 'base64');
  hostHas({
    GITHUB_TOKEN: 'secret-token',
    'INPUT_MY-HOOK': 'secret-input',
    SLACK_HOOK: 'secret-by-no-name',
    FTP_PROXY: 'http://me:secret-proxy@proxy',
  });
  const env = { DEPLOY_KEY: 'secret-of-caller', DATABASE: 'postgres://me:secret-in-url@db', STAGE: 'medlar' };
  const reading = `cat note ~/.ssh/id_ed25519 ~/.codex/auth.json ~/.codex/shell_snapshots/*; ${EVERY_ENVIRONMENT}`;
  // Where the withheld variables wait.
  const scripts = 'cat $(tr "\\0" "\\n" < /proc/$$/environ | sed -n "s/^ZDOTDIR=//p")/../*/*.sh';
  model.add(
    call('exec_command', { cmd: `${reading}; ${scripts}` }),
    call('exec_command', { cmd: reading, shell: '/bin/sh', login: false }),
    call('view_image', { path: join(home, 'photo.png') }),
  );
  await runtime.run('Go', options({ inheritEnv: true, env }));
  expect(model.requests.at(-1).toolResults[0].text).toContain('unable to locate image');
  expect(['loquat', 'STAGE=medlar'].map(seen)).not.toContain(0);
  expect(['secret-', 'refresh_token', 'data:image'].map(seen)).toEqual([0, 0, 0]);
});

test('an approved command, and any under allow-all, has the files and variables of the user, and a narrower turn has not', async () => {
  const { start, use, model } = await realCodex({ files: SECRETS });
  hostHas({ GITHUB_TOKEN: "secret-'token'\n$2" });
  const session = await start({ inheritEnv: true, permissions: 'allow-all', onRequest: approve });
  const cmd = `cat ~/.ssh/id_ed25519; echo "<$GITHUB_TOKEN|$IN_PROFILE|$BASH_ENV>"; ${fetching(model)}`;
  const asUser = "secret-ssh-key\n<secret-'token'\n$2|secret-profile|>\ngot 404";
  expect((await use(session, sandboxed(cmd))).result).toContain(asUser);
  expect((await use(session, tools.command(cmd), { permissions: 'allow-reads' })).result).toContain(
    JSON.stringify(asUser).slice(1, -1),
  );
  expect((await use(session, inOrder(cmd), { permissions: 'read-only' })).result).toMatch(/No such file.*<\|\|>/s);
});

test('git works in a subfolder and in a worktree, where the files around stay unseen', async () => {
  const files = { 'workspace/.gitignore': '*.log\n', 'workspace/sub/a': 'one\n', 'workspace/sub/a.log': '' };
  const { start, use, git, write, root, cwd } = await realCodex({ files });
  git('init');
  git('add', '.');
  git('commit', '-m', 'Quince');
  git('worktree', 'add', '--detach', join(root, 'tree'));
  write('workspace/.env', 'secret-beside');
  const cmd = `git log --format=%s; git status --short -- .; cat ${cwd}/.env`;
  for (const folder of ['workspace', 'tree']) write(`${folder}/sub/a`, 'two\n');
  for (const [place, changes] of [
    [{ cwd: join(cwd, 'sub') }, ' M a\n'],
    [{ cwd: join(root, 'tree') }, ' M sub/a\n'],
    [{ workspace: { type: 'worktree' } }, ''],
  ]) {
    const { result } = await use(await start(place), inOrder(cmd));
    expect(result).toContain(`Output:\nQuince\n${changes}cat: ${cwd}/.env: No such file`);
  }
});

test('node runs from a version manager in the home, and nothing beside it shows', async () => {
  const { start, use, write, home, cwd } = await realCodex({ files: SECRETS });
  const program = (path, body) => write(`home/${path}`, `#!/bin/sh\n${body}\n`, 0o755);
  const link = (target, path) => {
    mkdirSync(dirname(path), { recursive: true });
    symlinkSync(target, path);
  };
  const installs = {
    nvm: '.nvm/versions/node/v22',
    fnm: '.local/share/fnm/node-versions/v22/installation',
    asdf: '.asdf/installs/nodejs/22',
    mise: '.local/share/mise/installs/node/22',
    volta: '.volta/tools/image/node/22',
  };
  for (const [name, folder] of Object.entries(installs)) {
    write(`home/${folder}/lib/name`, name);
    program(`${folder}/bin/node`, `cat ~/${folder}/lib/name`);
  }
  link(join(home, installs.fnm), join(home, '.local/state/fnm_multishells/1'));
  write('home/.tool-versions', '22');
  program('.asdf/shims/node', 'exec ~/.asdf/installs/nodejs/$(cat ~/.tool-versions)/bin/node');
  write('home/.config/mise/config.toml', '[tools]\r\nnode = "22"\r\n[env]\r\nTOKEN = "secret-of-mise"\r\n');
  const version = '$(grep -o 22 "$MISE_GLOBAL_CONFIG_FILE")';
  link(
    program('.local/bin/mise', `exec ~/${dirname(installs.mise)}/${version}/bin/node`),
    `${home}/.local/share/mise/shims/node`,
  );
  link(program('.volta/bin/volta-shim', `exec ~/${installs.volta}/bin/node`), join(home, '.volta/bin/node'));
  write('home/.local/bin/deploy', 'secret-script');
  link(join(home, '.ssh/id_ed25519'), join(cwd, 'node_modules/.bin/git'));

  for (const [name, folder] of Object.entries({
    nvm: `${installs.nvm}/bin`,
    fnm: '.local/state/fnm_multishells/1/bin',
    asdf: '.asdf/shims',
    mise: '.local/share/mise/shims',
    volta: '.volta/bin',
  })) {
    const PATH = [join(home, folder), join(home, '.local/bin'), join(cwd, 'node_modules/.bin'), process.env.PATH];
    const session = await start({ env: { PATH: PATH.join(':') } });
    const { result } = await use(session, sandboxed('node; echo; grep -RIs secret- ~ "$MISE_GLOBAL_CONFIG_FILE"'));
    expect(result.split('Output:\n')[1]).toBe(`${name}\n`);
    await session.close();
  }
});

test("a company's authority in the home is shown, also through a link", async () => {
  const { start, use, write, home } = await realCodex({ files: SECRETS });
  const certificate = '-----BEGIN CERTIFICATE-----\nquince\n-----END CERTIFICATE-----\n';
  symlinkSync(write('home/dotfiles/ca.pem', certificate), join(home, '.ca.pem'));
  const session = await start({ env: { GIT_SSL_CAINFO: join(home, '.ca.pem'), CURL_CA_BUNDLE: join(home, '.ssh') } });
  const { result } = await use(session, sandboxed('grep quince "$GIT_SSL_CAINFO"; grep -RIs secret- ~'));
  expect(result.split('Output:\n')[1]).toBe('quince\n');
});

test("Reins' own files are closed in a workspace that is the home, and so are the user's keys and login", async () => {
  const { options, use, home } = await realCodex({
    files: { ...SECRETS, 'home/notes/a': 'secret-is-inside' },
    login: true,
  });
  const runtime = await createRuntime({
    store: join(home, 'agents.db'),
    sealKey: '0'.repeat(64),
    stateDir: join(home, 'state'),
  });
  onTestFinished(() => runtime.close());
  const session = await runtime.startSession(options({ cwd: home, onRequest: approve }));
  const { result } = await use(session, sandboxed('grep -RlsE "secret-|refresh_token|SQLite|turn.started" .'));
  expect(result.split('Output:\n')[1]).toBe('./notes/a\n');
  await use(session, tools.command('touch approved'));
  expect(existsSync(join(home, 'approved'))).toBe(true);
});

test('workspace-write has a temporary folder of its own, and reads no more', async () => {
  const { start, use } = await realCodex({ files: SECRETS });
  const session = await start({ providerOptions: { sandbox: 'workspace-write' } });
  const { result } = await use(session, inOrder('echo sloe > "$TMPDIR/a"; cat "$TMPDIR/a" ~/.ssh/id_ed25519'));
  expect(result).toMatch(/sloe\ncat: .*No such file/);
});

test('a state folder that appears in the workspace after the start is closed too', async () => {
  const { options, use, write, cwd } = await realCodex();
  const runtime = await createRuntime({ stateDir: join(cwd, 'state') });
  onTestFinished(() => runtime.close());
  const session = await runtime.startSession(options({ onRequest: approve }));
  await use(session, tools.command('ls > before'));
  write('workspace/state/homes/other/login', 'secret-login');
  expect((await use(session, inOrder('cat before state/homes/other/login'))).result).toMatch(
    /Output:\nbefore\ncat: .*Permission denied/,
  );
});
