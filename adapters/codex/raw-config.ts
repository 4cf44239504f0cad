import { ReinsError } from '../../machines/errors.js';
import { PINNED } from './launch.js';
import type { CodexSettings } from './options.js';

/** What makes the modes hold, or has an option of its own. */
const OWNED =
  /^(approval|sandbox|(default_)?permissions|profile|projects|hooks|notify|mcp_servers|skills|web_search|tools\.web_search|developer_instructions$|model$|model_reasoning_effort$)/;

/** The caller's `config` as thread settings. A table of switches is spread, since it would replace ours whole. */
export function rawConfig({ providerOptions: { config = {} } }: CodexSettings): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(config).flatMap(([key, value]) =>
      /^(features|agents|tools)$/.test(key) && typeof value === 'object' && value !== null
        ? Object.entries(value).map(([name, setting]) => [`${key}.${name}`, setting])
        : [[key, value]],
    ),
  );
}

/** Refuses a `config` that could change who is billed, or what the mode allows. */
export function checkRawConfig(settings: CodexSettings): void {
  for (const key of Object.keys(rawConfig(settings))) {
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
