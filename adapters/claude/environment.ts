import { join, resolve } from 'node:path';
import { type Auth, ReinsError } from '../../machines/contract/index.js';
import { pickVariables } from '../shared/environment.js';
import type { ClaudeSettings } from './options.js';

/** The variables of a process. */
export type Environment = Readonly<Record<string, string>>;

/** Preferences, which say nothing of who pays or of a parent agent. */
const PREFERENCE = [
  /^ANTHROPIC_(MODEL|SMALL_FAST_MODEL|DEFAULT_[A-Z]+_MODEL|BETAS)$/,
  /^CLAUDE_(SECURESTORAGE_)?CONFIG_DIR$/,
  /^CLAUDE_CODE_(DISABLE_|MAX_|CLIENT_CERT|CLIENT_KEY|CERT_STORE$|PROXY_RESOLVES_HOSTS$|SUBAGENT_MODEL$|SHELL$|TMPDIR$)/,
];

/** What selects a credential, a provider or an address. These are patterns because each release adds names. */
const ROUTING = [
  /^ANTHROPIC_/,
  /^CLAUDE_\w*(AUTH|TOKEN(_|$)|CRED|GATEWAY|API_KEY|API_BASE|PROVIDER|SOCKET)/,
  /^CLAUDE_CODE_USE_/,
  /^AWS_BEARER_TOKEN_BEDROCK$/,
  /^USE_\w+_OAUTH$/,
];

/** Credentials that only work for the Claude Code that started the host. */
const PARENT_CHANNEL = /^CLAUDE_CODE_(MESSAGING_|SDK_|SESSIONS?_|HOST_|PROVIDER_MANAGED|\w+_FILE_DESCRIPTOR$)/;

/** Nothing is scheduled, the model is the one that was asked for, and nothing is saved outside the conversation. */
const SWITCHES: Environment = {
  CLAUDE_CODE_DISABLE_CRON: '1',
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
  CLAUDE_CODE_NO_MODEL_FALLBACK: '1',
  CLAUDE_CODE_STARTUP_FAILURE_RESULTS: '1',
  // A fork reads the saved conversation as soon as a turn has ended.
  CLAUDE_CODE_EAGER_FLUSH: '1',
};

/** The environment of a session's Claude Code. The credential in `auth` is not in it, where commands could read it. */
export function buildEnvironment(settings: ClaudeSettings, fromSettings: Environment = {}): Environment {
  const { inheritedEnv, env, auth, background, providerOptions } = settings;
  const { maxRetries } = providerOptions;
  return {
    ...pickVariables(inheritedEnv, (name) => mayInherit(name, auth)),
    ...fromSettings,
    ...SWITCHES,
    CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: background ? '' : '1',
    ...env,
    ...(maxRetries !== undefined && { CLAUDE_CODE_MAX_RETRIES: `${maxRetries}` }),
  };
}

/** Whether a session takes a variable that the caller did not set. */
export function mayInherit(name: string, auth: Auth): boolean {
  return isRouting(name) ? auth === 'inherit' && !PARENT_CHANNEL.test(name) : !isParentMarker(name);
}

/** Refuses Claude Code's bare mode, which skips the hook that the permission modes rest on. */
export function refuseBareMode(env: Readonly<Record<string, unknown>>, where: string): void {
  if (!env.CLAUDE_CODE_SIMPLE) return;
  const cause = `${where} sets CLAUDE_CODE_SIMPLE, under which Claude Code runs tools without asking`;
  throw new ReinsError('invalid_options', `${cause}. Remove it.`);
}

/** Whether a variable can change which account is billed or where its credential is sent. */
export function isRouting(name: string): boolean {
  return matches(ROUTING, name) && !matches(PREFERENCE, name);
}

/** A parent Claude Code sets dozens of variables for its children, so all go that are not known preferences. */
function isParentMarker(name: string): boolean {
  return /^(CLAUDE|AI_AGENT$)/.test(name) && !matches(PREFERENCE, name);
}

function matches(patterns: readonly RegExp[], name: string): boolean {
  return patterns.some((pattern) => pattern.test(name));
}

/** Where a Claude Code keeps its files. */
export interface Folders {
  home: string;
  /** Holds the login and the conversations. */
  config: string;
  /** The files whose `env` block applies even with every source of settings turned off. */
  stateFiles: string[];
}

/** The folders of a session's Claude Code, given its whole environment. */
export function foldersOf(env: Environment, { cwd, home: usual }: Pick<ClaudeSettings, 'cwd' | 'home'>): Folders {
  const home = resolve(cwd, env.HOME || usual);
  const chosen = env.CLAUDE_CONFIG_DIR && resolve(cwd, env.CLAUDE_CONFIG_DIR);
  const config = chosen || join(home, '.claude');
  return { home, config, stateFiles: [join(chosen || home, '.claude.json'), join(config, '.config.json')] };
}
