import { z } from 'zod';
import { type AgentSettings, ReinsError } from '../../machines/contract/index.js';
import { requirePorts } from '../executors/ports.js';
import { chooseEnvelope, type Envelope } from './credential.js';

/** The schema of opencode's `providerOptions`. None of them widens a permission mode. */
export const opencodeOptions = z.strictObject({
  /** Which of opencode's own agents runs the session. Default: `build`. */
  agent: z.string().min(1).default('build'),
  /** How many times opencode repeats a failed model call. It can only be lowered. Default: 10. */
  maxRetries: z.int().nonnegative().optional(),
});

/** The `providerOptions` of opencode. */
export type OpencodeProviderOptions = z.input<typeof opencodeOptions>;

/** opencode's native settings, with their defaults filled in. */
export type OpencodeOptions = z.output<typeof opencodeOptions>;

/** The settings of an opencode session. */
export type OpencodeSettings = AgentSettings<OpencodeOptions>;

/** Names that an editor completes. `listModels` gives all that are on offer. */
export type OpencodeModel =
  | `anthropic/claude-${'opus-5-5' | 'sonnet-5-5' | 'haiku-5-5'}`
  | `openai/gpt-${'6.1-sol' | '6.1-terra' | '6-luna' | '5.5'}`
  | `google/gemini-${'pro' | 'flash'}-latest`;

/** A model as opencode's API names it. */
export interface ModelRef {
  providerID: string;
  id: string;
  variant?: string;
}

/** Reads `provider/model` or `provider/model#variant`. The model's own name may have slashes. */
export function parseModel(model: string): ModelRef {
  const [, providerID, id, variant] = /^([\w.-]+)\/([^#]+)(?:#(.+))?$/.exec(model) ?? [];
  if (providerID && id) return { providerID, id, variant };
  const cause = `opencode takes a model as provider/model, and got ${JSON.stringify(model)}`;
  throw new ReinsError('invalid_options', `${cause}. \`opencode models\` lists them.`);
}

/** The credential in `auth`. A plain key goes in a variable as `value`, and any other stays in its `envelope`. */
export interface Key {
  provider: string;
  value?: string;
  envelope?: Envelope;
}

/** The credential in `auth`, with the provider that it is for. Throws for one that opencode cannot be given. */
export function keyOf({ auth, model }: OpencodeSettings): Key | undefined {
  if (typeof auth === 'string') return undefined;
  if ('oauthToken' in auth) {
    const next = "Pass { apiKey } or { credential }, or run `opencode auth login` and pass 'inherit'";
    throw new ReinsError('unsupported', `opencode takes no auth.oauthToken. ${next}.`);
  }
  const provider = model === undefined ? undefined : parseModel(model).providerID;
  if ('credential' in auth) {
    const envelope = chooseEnvelope(auth.credential, provider);
    const { integrationID, value } = envelope;
    return {
      provider: integrationID,
      ...(value.type === 'key' && !value.metadata ? { value: value.key } : { envelope }),
    };
  }
  if (provider !== undefined) return { provider, value: auth.apiKey };
  throw new ReinsError(
    'invalid_options',
    'opencode needs "model", as provider/model, to tell which provider auth.apiKey is for.',
  );
}

/** Refuses an executor, a model, an `auth` or the name of an MCP server that opencode cannot use. */
export function checkOptions(settings: OpencodeSettings): void {
  requirePorts(settings, "opencode's server");
  if (settings.model !== undefined) parseModel(settings.model);
  keyOf(settings);
  // A tool is named `server_tool`, and those with these beginnings are turned off or taken for host tools.
  const reserved = Object.keys(settings.mcpServers).find((name) => /^(opencode|experimental|reins)(_|$)/.test(name));
  if (reserved) {
    throw new ReinsError('invalid_options', `The name "${reserved}" is taken in opencode. Rename that MCP server.`);
  }
}

/** Holds the key in `auth`. opencode is told to look nowhere else in its environment for that provider's key. */
export const KEY_VARIABLE = 'AGENT_REINS_OPENCODE_KEY';

/** Holds the server's password. */
export const PASSWORD_VARIABLE = 'OPENCODE_PASSWORD';
