import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { MadeUpLogin } from '../agent-profile.js';
import { writeFiles } from '../write-files.js';

const ACCOUNT = 'made-up-account';
const PLAN = 'pro';

/** Codex reads the claims of its tokens, and checks no signature. */
const TOKEN = [
  { alg: 'none', typ: 'JWT' },
  {
    exp: Date.UTC(2100, 0) / 1000,
    email: 'someone@example.com',
    'https://api.openai.com/auth': {
      chatgpt_plan_type: PLAN,
      chatgpt_account_id: ACCOUNT,
      chatgpt_user_id: 'made-up-user',
    },
  },
  'unsigned',
]
  .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
  .join('.');

/** A ChatGPT plan. */
export const codexLogin: MadeUpLogin = {
  token: TOKEN,
  hosts: ['chatgpt.com', 'api.openai.com', 'auth.openai.com'],
  routes: {
    '/config/bundle': {},
    '/accounts/check': {
      accounts: [
        {
          id: ACCOUNT,
          plan_type: PLAN,
          structure: 'personal',
          workspace_backend_origin: 'https://chatgpt.com',
          account_routing_override: 'NO_CONSTRAINT',
        },
      ],
      account_ordering: [ACCOUNT],
      default_account_id: ACCOUNT,
    },
  },
  save(home) {
    const tokens = { id_token: TOKEN, access_token: TOKEN, refresh_token: 'made-up-refresh', account_id: ACCOUNT };
    const config = join(home, '.codex', 'config.toml');
    writeFiles(home, {
      '.codex/auth.json': JSON.stringify({ auth_mode: 'chatgpt', last_refresh: new Date().toISOString(), tokens }),
      '.codex/config.toml': withPlainRequests(existsSync(config) ? readFileSync(config, 'utf8') : ''),
    });
    return { env: { TMPDIR: codexTempFolder(home) } };
  },
};

/** With its own folder under TMPDIR, Codex makes no helper links, which it needs to sandbox with an older system bwrap. */
export function codexTempFolder(home: string): string {
  const folder = join(home, 'tmp');
  mkdirSync(folder, { recursive: true });
  return folder;
}

/** Adds to a config.toml the setting without which Codex, on a login, compresses its requests with zstd. */
export function withPlainRequests(config: string): string {
  const setting = 'enable_request_compression = false';
  if (config.includes(setting)) return config;
  return /^\[features\]/m.test(config)
    ? config.replace(/^\[features\].*/m, `$&\n${setting}`)
    : `${config}\n[features]\n${setting}\n`;
}
