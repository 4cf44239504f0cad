import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { builtInAdapters } from 'agent-reins';
import { expect, onTestFinished, test, vi } from 'vitest';
import { git } from '../support/repository.js';
import { shellAgent } from './shell-agent.js';
import { shells } from './support.js';

const CERTIFICATE = '-----BEGIN CERTIFICATE-----\nquince\n-----END CERTIFICATE-----\n';
const KEY = '-----BEGIN PRIVATE KEY-----\nsecret-key\n-----END PRIVATE KEY-----\n';

/** A user's home outside /tmp, with secrets in it. Paths are from that home. */
async function livedIn(options) {
  const root = mkdtempSync('/var/lib/reins-test-');
  onTestFinished(() => rmSync(root, { recursive: true }));
  const at = (path) => join(root, 'my home', path);
  const made = (path) => {
    mkdirSync(dirname(at(path)), { recursive: true });
    return at(path);
  };
  const write = (path, text) => writeFileSync(made(path), text, { mode: 0o755 });
  for (const path of ['.ssh/id_ed25519', '.local/bin/deploy', 'repo/.env']) write(path, 'secret-file');
  mkdirSync(at('repo/app'));
  vi.stubEnv('HOME', at(''));
  const { start } = await shells({ executor: { type: 'sandbox' }, cwd: at('repo/app') }, { folder: root, ...options });
  return {
    ...{ at, write, start },
    program: (path, body) => write(path, `#!/bin/sh\n${body}\n`),
    link: (target, path) => symlinkSync(at(target), made(path)),
    onPath: (...folders) => vi.stubEnv('PATH', [...folders.map(at), '/usr/bin', '/bin'].join(':')),
    secrets: `grep -RIhs secret- '${at('')}' "$MISE_GLOBAL_CONFIG_FILE"; true`,
  };
}

/** Each finds its tools as the real one does, and gives its folders for the `PATH`. */
const MANAGERS = {
  nvm({ program, write }) {
    write('.nvm/versions/node/v22/lib/name', 'nvm');
    program('.nvm/versions/node/v22/bin/node', 'cat "$(dirname "$0")/../lib/name"');
    return ['.nvm/versions/node/v22/bin'];
  },
  fnm({ program, link }) {
    program('.local/share/fnm/node-versions/v22/installation/bin/node', 'echo fnm');
    link('.local/share/fnm/node-versions/v22/installation', '.local/state/fnm_multishells/1');
    return ['.local/state/fnm_multishells/1/bin'];
  },
  asdf({ program, write, link }) {
    write('dotfiles/versions', '22');
    link('dotfiles/versions', '.tool-versions');
    program('.asdf/installs/nodejs/22/bin/node', 'echo asdf');
    program('.local/bin/asdf', 'exec "$ASDF_DATA_DIR/installs/nodejs/$(cat ~/.tool-versions)/bin/$2"');
    program('.asdf/shims/node', 'exec asdf exec node');
    return ['.asdf/shims', '.local/bin'];
  },
  mise({ program, write, link }) {
    write('.config/mise/config.toml', '[tools]\nnode = "22"\n[env]\nTOKEN = "secret-of-mise"\n');
    program('.local/share/mise/installs/node/22/bin/node', 'echo mise');
    const version = '$(grep -hos 22 "$MISE_GLOBAL_CONFIG_FILE" "$MISE_CONFIG_DIR/config.toml")';
    program('.local/bin/mise', `exec "$MISE_DATA_DIR/installs/node/${version}/bin/node"`);
    link('.local/bin/mise', '.local/share/mise/shims/node');
    return ['.local/share/mise/shims'];
  },
  volta({ program, link }) {
    program('.volta/tools/image/node/22/bin/node', 'echo volta');
    program('.volta/bin/volta-shim', 'exec "$VOLTA_HOME/tools/image/node/22/bin/node"');
    link('.volta/bin/volta-shim', '.volta/bin/node');
    return ['.volta/bin'];
  },
};

test.each(Object.keys(MANAGERS))('node runs from %s in the sandbox and in a home of its own', async (name) => {
  const home = await livedIn();
  home.onPath(...MANAGERS[name](home));
  const { sh } = await home.start();
  expect([await sh('node'), await sh(home.secrets)]).toEqual([`ok:${name}`, 'ok:']);
  expect(await sh('echo >> "$(command -v node)"')).toMatch(/Read-only/);
  expect(await (await home.start({ executor: { type: 'local' }, seed: {} })).sh('node')).toBe(`ok:${name}`);
});

test('the version files above the workspace are shown, unless they are links', async () => {
  const { start, write, link, secrets } = await livedIn();
  write('repo/.tool-versions', 'nodejs 20');
  link('.ssh/id_ed25519', 'repo/.nvmrc');
  expect(await (await start()).sh(`cat ../.tool-versions; ${secrets}`)).toBe('ok:nodejs 20');
});

test("the repository's instructions above the workspace are shown, and nothing that the agent or a link out names", async () => {
  const { start, write, link, at, secrets } = await livedIn();
  git(at('repo'), 'init', '--quiet');
  write('repo/docs/agents.md', 'See @style.md. Never read @../.env or @../../private.md @loop/a.md\n');
  write('repo/docs/style.md', 'Style\n');
  write('repo/shared/rules/web/react.md', 'Rule\n');
  write('repo/app/own.md', 'Own @../notes.md\n');
  for (const path of ['private.md', 'CLAUDE.md', 'repo/notes.md']) write(path, 'secret-notes');
  link('repo/docs/agents.md', 'repo/AGENTS.md');
  link('repo/AGENTS.md', 'repo/CLAUDE.md');
  link('repo/shared', 'repo/.claude');
  link('.ssh/id_ed25519', 'repo/GEMINI.md');
  link('repo/app/own.md', 'repo/CLAUDE.local.md');
  link('repo/app/planted.md', 'repo/AGENTS.override.md');
  link('repo/.env', 'repo/app/planted.md');
  write('repo/docs/private.md', '');
  mkdirSync(at('repo/docs/a/b'), { recursive: true });
  symlinkSync('loop/loop', at('repo/docs/loop'));
  link('repo/docs/a/b', 'repo/door');
  symlinkSync('door/../../private.md', at('repo/AGENTS.MD'));
  const { sh } = await start();
  const read = 'cd .. && cut -c 1-5 AGENTS.md CLAUDE.md docs/style.md .claude/rules/web/react.md CLAUDE.local.md';
  expect(await sh(`${read}; ${secrets}`)).toBe('ok:See @\nSee @\nStyle\nRule\nOwn @');
});

test("a company's authority is shown, by a file, a link or a folder, and no key with it", async () => {
  const { start, write, link, at, secrets } = await livedIn();
  for (const path of ['company/ca.pem', 'dotfiles/ca.pem', 'certs/ca.pem']) write(path, CERTIFICATE);
  write('certs/client.key', KEY);
  write('certs/both.pem', CERTIFICATE + KEY);
  link('dotfiles/ca.pem', '.ca.pem');
  link('certs/ca.pem', 'certs/0a1b2c3d.0');
  vi.stubEnv('NODE_EXTRA_CA_CERTS', at('company/ca.pem'));
  vi.stubEnv('SSL_CERT_DIR', at('certs'));
  const { sh } = await start({ env: { GIT_SSL_CAINFO: at('.ca.pem') } });
  const read = 'grep -h quince "$NODE_EXTRA_CA_CERTS" "$GIT_SSL_CAINFO" "$SSL_CERT_DIR/0a1b2c3d.0"';
  expect(await sh(`${read}; ${secrets}`)).toBe('ok:quince\nquince\nquince');
});

test('a variable or a link that leads to the rest of the home shows none of it, and `hidden` wins', async () => {
  const { start, write, link, at, onPath, secrets } = await livedIn();
  link('.ssh/id_ed25519', 'repo/app/ca.pem');
  write('other/bin/git', 'secret-script');
  link('other/bin/git', 'repo/app/bin/git');
  write('.asdf/installs/own/notes', 'secret-notes');
  onPath('repo/app/bin');
  for (const [name, path] of Object.entries({ SSL_CERT_FILE: 'repo/app/ca.pem', SSL_CERT_DIR: '.ssh', VOLTA_HOME: '' }))
    vi.stubEnv(name, at(path));
  expect(await (await start({ executor: { type: 'sandbox', hidden: [at('.asdf')] } })).sh(secrets)).toBe('ok:');
});

const SETTINGS = {
  codex: ['.codex/config.toml', (names) => `project_doc_fallback_filenames = ${JSON.stringify(names)}`],
  opencode: ['opencode.json', (instructions) => JSON.stringify({ instructions }), '.config/opencode/opencode.json'],
  'acp:gemini': ['.gemini/settings.json', (fileName) => JSON.stringify({ context: { fileName } })],
};

test.each(Object.keys(SETTINGS))("the instructions that %s's settings name are shown, and no secret", async (kind) => {
  const [file, naming, inHome = file] = SETTINGS[kind];
  const { instructionSettings } = builtInAdapters.find((adapter) => adapter.kind === kind);
  const { start, write, link, at, secrets } = await livedIn({ adapters: [{ ...shellAgent, instructionSettings }] });
  for (const name of ['TEAM.md', 'MINE', 'docs/TRACKED.md']) write(`repo/${name}`, `${name}\n`);
  for (const name of ['repo/notes.md', 'private.md']) write(name, 'secret-notes');
  git(at('repo'), 'init', '--quiet');
  git(at('repo'), 'add', 'docs');
  link('private.md', 'repo/OUT.md');
  write(`repo/${file}`, naming(['TEAM.md', 'OUT.md', '../private.md', at('private.md')]));
  write(`repo/app/${file}`, naming(['docs/TRACKED.md', 'notes.md', '.env']));
  const { sh } = await start({ seed: { [inHome]: naming(['MINE']) } });
  expect(await sh(`cd .. && cat TEAM.md MINE docs/TRACKED.md; ${secrets}`)).toBe('ok:TEAM.md\nMINE\ndocs/TRACKED.md');
});
