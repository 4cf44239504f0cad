import { join, resolve } from 'node:path';
import type { Files } from '../../machines/contract/index.js';
import { inheritedVariables } from '../shared/environment.js';
import { proxyExemptions } from '../shared/proxy.js';
import { readSettingsFile } from '../shared/settings-file.js';
import type { PiSettings } from './options.js';
import { type PathBase, resolvePath } from './paths.js';

/** What a parent Pi, or a terminal that runs one, sets for its children. */
const PARENT_MARKER = /^(AI_AGENT|OSC7577_TOKEN|PI_(CODING_AGENT|SESSION_\w+|PROVIDER|MODEL|REASONING_LEVEL))$/;

/** Providers whose key, as `NAME_API_KEY`, is not known to draw on a plan. */
const METERED =
  'AI_GATEWAY ANT_LING AZURE_OPENAI BASETEN CEREBRAS CLOUDFLARE DEEPSEEK FIREWORKS GEMINI GOOGLE_CLOUD GROQ META ' +
  'MINIMAX MINIMAX_CN MISTRAL MOONSHOT NVIDIA OPENCODE OPENROUTER RADIUS TOGETHER TYPESAFE XAI XIAOMI ZAI ZAI_CODING_CN';

/** What selects a credential or an address. Pi's client libraries read more under the first two prefixes than it does. */
const ROUTING = [
  /^(ANTHROPIC|OPENAI)_/,
  new RegExp(`^(${METERED.replaceAll(' ', '|')})_API_KEY$`),
  /^(AWS_BEARER_TOKEN_BEDROCK|COPILOT_GITHUB_TOKEN|HF_TOKEN|KIMI_(CODE_)?OAUTH_HOST)$/,
];

/** Whether a variable can change which account is billed or where its credential is sent. */
export function isRouting(name: string): boolean {
  return ROUTING.some((pattern) => pattern.test(name));
}

/** Where a session's Pi runs and keeps its files. */
interface Environment {
  /** All of its variables. */
  env: Readonly<Record<string, string>>;
  base: PathBase;
  agentDir: string;
  sessionDir: string;
}

/** Settles the variables and folders of a session's Pi, by Pi's own rules less the repository's say in them. */
export async function buildEnvironment(files: Files, settings: PiSettings): Promise<Environment> {
  const { cwd, providerOptions } = settings;
  const env = {
    ...inheritedVariables(settings, { isParentMarker: (name) => PARENT_MARKER.test(name), isRouting }),
    ...settings.env,
  };
  const base = { cwd, home: resolve(cwd, env.HOME || settings.home) };
  const agentDir = resolvePath(providerOptions.agentDir ?? (env.PI_CODING_AGENT_DIR || '~/.pi/agent'), base);
  const sessionDir =
    providerOptions.sessionDir ??
    (env.PI_CODING_AGENT_SESSION_DIR ||
      (await usersSessionDir(files, agentDir)) ||
      join(agentDir, 'sessions', `--${cwd.slice(1).replace(/[/\\:]/g, '-')}--`));
  return {
    env: { ...env, ...proxyExemptions(env, settings.mcpServers), PI_CODING_AGENT_DIR: agentDir },
    base,
    agentDir,
    sessionDir: resolvePath(sessionDir, base),
  };
}

async function usersSessionDir(files: Files, agentDir: string): Promise<string | undefined> {
  const { sessionDir: folder } = await readSettingsFile(files, join(agentDir, 'settings.json'));
  return typeof folder === 'string' ? folder : undefined;
}
