import { ReinsError } from '../../machines/contract/index.js';
import { PINNED } from './launch.js';
import type { CodexSettings } from './options.js';
import { VariablePolicy } from './owner-settings.js';

/** What makes the modes hold, or has an option of its own. */
const OWNED =
  /^(approval|sandbox|(default_)?permissions|profile|projects|hooks|notify|mcp_servers|skills|web_search|tools\.web_search|developer_instructions$|model$|model_reasoning_effort$)/;

const VARIABLES = 'shell_environment_policy';

/** The caller's `config` as thread settings, but for its policy for variables, which goes into ours. */
export function rawConfig(settings: CodexSettings): Record<string, unknown> {
  return Object.fromEntries(settingsIn(settings).filter(([key]) => !key.startsWith(VARIABLES)));
}

/** The caller's policy for the variables of commands. */
export function rawVariablePolicy(settings: CodexSettings): VariablePolicy {
  const policy: Record<string, unknown> = {};
  for (const [key, value] of settingsIn(settings)) {
    const [table, field = '', name] = key.split('.');
    if (table === VARIABLES) policy[field] = name ? { ...(policy[field] as object), [name]: value } : value;
  }
  const parsed = VariablePolicy.safeParse(policy);
  if (parsed.success) return parsed.data;
  const field = String(parsed.error.issues[0]?.path[0]);
  throw new ReinsError(
    'invalid_options',
    `providerOptions.config has a value of the wrong type for ${VARIABLES}.${field}.`,
  );
}

/** A table of switches is spread, since it would replace ours whole. */
function settingsIn({ providerOptions: { config = {} } }: CodexSettings): [string, unknown][] {
  return Object.entries(config).flatMap(([key, value]): [string, unknown][] =>
    ['features', 'agents', 'tools', VARIABLES].includes(key) && typeof value === 'object' && value !== null
      ? Object.entries(value).map(([name, setting]) => [`${key}.${name}`, setting])
      : [[key, value]],
  );
}

/** Refuses a `config` that could change who is billed, or what the mode allows. */
export function checkRawConfig(settings: CodexSettings): void {
  for (const [key] of settingsIn(settings)) {
    const fault = faultOf(key, settings);
    if (fault) throw new ReinsError('invalid_options', `providerOptions.config sets "${key}", ${fault}`);
  }
}

function faultOf(key: string, { auth, permissions }: CodexSettings): string | undefined {
  if (auth !== 'inherit') return "and any raw setting could change who is billed. Pass auth: 'inherit'.";
  if (OWNED.test(key) || PINNED.some((name) => `${key}.`.startsWith(`${name}.`) || name.startsWith(`${key}.`))) {
    return 'which Reins sets itself. Remove it, and use the option of that purpose if there is one.';
  }
  if (permissions === 'read-only' && !key.startsWith('model_')) {
    return 'and read-only takes only settings that begin with "model_". Remove it or use a wider mode.';
  }
  return undefined;
}
