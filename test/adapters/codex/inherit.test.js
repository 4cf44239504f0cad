import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { agentProfile } from 'agent-reins/testing';
import { expect, test } from 'vitest';
import { agentPath } from '../../agents/install.js';
import { hostHas, realCodex } from './support.js';

const provider = (more) =>
  `model_provider = "own"\nmodel_providers.own = { name = "own", base_url = "https://own.example/v1", ${more} }`;

/** The ways to supply a credential or an address. Two with the same `slot` cannot be set together. */
const WAYS = {
  'a plan login': { slot: 'login', plan: true },
  'a saved key': { slot: 'login', files: { 'auth.json': { auth_mode: 'apikey', OPENAI_API_KEY: 'sk-saved' } } },
  CODEX_API_KEY: { env: { CODEX_API_KEY: 'sk-of-codex' } },
  OPENAI_API_KEY: { env: { OPENAI_API_KEY: 'sk-of-openai' } },
  OPENAI_BASE_URL: { env: { OPENAI_BASE_URL: 'https://variable.example/v1' } },
  openai_base_url: { settings: 'openai_base_url = "https://setting.example/v1"' },
  'a provider with a key': { slot: 'provider', settings: provider('env_key = "OWN_KEY"'), env: { OWN_KEY: 'sk-own' } },
  'a provider on the login': { slot: 'provider', settings: provider('requires_openai_auth = true') },
  'a .env file': { files: { '.env': 'OPENAI_API_KEY=sk-in-file\nOWN_KEY=sk-own-in-file\n' } },
};

const NAMES = Object.keys(WAYS);
const clash = (a, b) => WAYS[a].slot && WAYS[a].slot === WAYS[b].slot;
const SETUPS = NAMES.flatMap((a, index) => [
  [a],
  ...NAMES.slice(index + 1).flatMap((b) => (clash(a, b) ? [] : [[a, b]])),
]);

/** A user who has set up some of the ways. `billed` runs something, and gives where its model calls went and with what. */
async function userWith(names) {
  const ways = names.map((name) => WAYS[name]);
  const codex = await realCodex({ login: true, refusedHosts: ['ab.chatgpt.com:443'] });
  const { home, model, write, read } = codex;
  model.answerFor(
    ['variable', 'setting', 'own'].flatMap((name) =>
      JSON.stringify(ways).includes(`${name}.example`) ? `${name}.example` : [],
    ),
  );
  if (!ways.some(({ plan }) => plan)) rmSync(join(home, '.codex/auth.json'));
  const settings = ways.flatMap((way) => way.settings ?? []);
  write('home/.codex/config.toml', [...settings, read('home/.codex/config.toml'), 'plugins = false'].join('\n'));
  for (const [name, content] of ways.flatMap(({ files = {} }) => Object.entries(files)))
    write(`home/.codex/${name}`, content);
  const env = Object.assign({}, ...ways.map((way) => way.env));
  hostHas(env);
  const billed = async (running) => {
    const before = model.requests.length;
    await running();
    return model.requests.slice(before).flatMap(({ host, credential }) => (credential ? `${host} ${credential}` : []));
  };
  const loggedOut = (error) => expect(error.code).toBe('auth');
  return {
    bare: () =>
      billed(
        () =>
          new Promise((resolve) => {
            const place = { cwd: codex.cwd, env: { ...codex.options().env, ...env } };
            execFile(agentPath('codex'), ['exec', '--skip-git-repo-check', 'Go'], place, resolve).stdin.end();
          }),
      ),
    reins: (given) =>
      billed(() =>
        codex.runtime.run('Go', codex.options({ auth: 'inherit', inheritEnv: true, env: given })).catch(loggedOut),
      ),
  };
}

/** Where the bare CLI has nothing to pay with, a key in the environment serves. */
function fallbackOf(names) {
  const key = { 'a .env file': 'sk-in-file', OPENAI_API_KEY: 'sk-of-openai' };
  const host = { 'a provider on the login': 'own', openai_base_url: 'setting', OPENAI_BASE_URL: 'variable' };
  const first = (table) => table[Object.keys(table).find((name) => names.includes(name))];
  return first(key) ? [`${first(host) ? `${first(host)}.example` : 'api.openai.com'} ${first(key)}`] : [];
}

test.each(SETUPS.map((names) => [names.join(' and '), names]))(
  "'inherit' bills what the bare CLI does with %s",
  async (_, names) => {
    const { bare, reins } = await userWith(names);
    const expected = await bare();
    if (names.includes('a plan login') && names.length === 1)
      expect(expected).toEqual([`chatgpt.com ${agentProfile('codex').login.token}`]);
    expect(await reins()).toEqual(expected.length > 0 ? expected : fallbackOf(names));
  },
);

test.each([
  [['CODEX_API_KEY', 'openai_base_url', 'OPENAI_BASE_URL'], WAYS.OPENAI_BASE_URL.env, 'variable.example sk-of-codex'],
  [['a .env file'], { OPENAI_API_KEY: 'sk-of-caller' }, 'api.openai.com sk-of-caller'],
  [['a .env file', 'a provider with a key'], { OWN_KEY: 'sk-of-caller' }, 'own.example sk-of-caller'],
])("the caller's env wins over the settings files, with %j", async (names, env, expected) => {
  expect(await (await userWith(names)).reins(env)).toEqual([expected]);
});
