import { z } from 'zod';
import type { JsonRpc } from '../shared/json-rpc.js';
import { Restrictions, VariablePolicy } from './owner-settings.js';

/** Sends a request during the start, and gives its checked reply. `refused` makes the error of a refusal. */
export type Query = <T>(
  method: string,
  params: object | undefined,
  reply: z.ZodType<T>,
  refused?: (reason: string) => Error | undefined,
) => Promise<T>;

const text = z.string().nullish();

/** The reply to `initialize`. */
export const Handshake = z.object({ userAgent: z.string(), codexHome: text, platformOs: text });

/** The reply to `getAuthStatus`. Unlike `account/read`, it needs no network. */
export const AuthStatus = z.object({ authMethod: text, requiresOpenaiAuth: z.boolean().nullish() });
export type AuthStatus = z.output<typeof AuthStatus>;

const Requirements = z.object({
  cliAuthCredentialsStore: text,
  allowedApprovalPolicies: z.array(z.unknown()).nullish(),
  allowedSandboxModes: z.array(z.string()).nullish(),
  allowedPermissionProfiles: z.record(z.string(), z.boolean()).nullish(),
  defaultPermissions: text,
});

/** What an organisation enforces. */
export type Requirements = z.output<typeof Requirements>;

/** The reply to `configRequirements/read`. */
export const RequirementsReport = z
  .object({ requirements: Requirements.nullish() })
  .transform(({ requirements }): Requirements => requirements ?? {});

const McpServers = z
  .record(z.string(), z.object({ command: text, cwd: text, tools: z.record(z.string(), z.unknown()).nullish() }))
  .nullish();

/** The settings that say which of a repository's files are instructions. */
const PROJECT_DOCS = {
  project_doc_fallback_filenames: z.array(z.string()).nullish().catch(undefined),
  project_doc_max_bytes: z.number().nullish().catch(undefined),
};

const NativeConfig = z.object({
  cli_auth_credentials_store: text,
  model_provider: text,
  model_providers: z.record(z.string(), z.object({ env_key: text })).nullish(),
  openai_base_url: text,
  chatgpt_base_url: text,
  model_reasoning_effort: text,
  developer_instructions: text,
  ...PROJECT_DOCS,
  project_root_markers: z.array(z.string()).nullish(),
  mcp_servers: McpServers,
  shell_environment_policy: VariablePolicy.nullish(),
});

/** The settings in effect, from all of their layers. */
export type NativeConfig = z.output<typeof NativeConfig>;

const Layer = z.object({
  name: z.object({ type: z.string(), file: text, dotCodexFolder: text }),
  // A repository that is not trusted may have written anything here.
  config: Restrictions.extend({
    mcp_servers: McpServers.catch(undefined),
    ...PROJECT_DOCS,
    projects: z
      .record(z.string(), z.object({ trust_level: text }))
      .optional()
      .catch(undefined),
  }).catch({}),
  disabledReason: text,
});

/** One source of settings. */
export type Layer = z.output<typeof Layer>;

/** The reply to `config/read`. `layers` are those in effect, and `everyLayer` has an untrusted repository's too. */
export const ConfigReport = z
  .object({ config: NativeConfig, layers: z.array(Layer) })
  .transform(({ config, layers }) => ({
    config,
    layers: layers.filter((layer) => !layer.disabledReason),
    everyLayer: layers,
  }));
export type ConfigReport = z.output<typeof ConfigReport>;

const Skills = z.object({
  skills: z.array(z.object({ path: z.string() })),
  errors: z.array(z.object({ path: z.string(), message: z.string() })).catch([]),
});

/** The reply to `skills/list`. */
export const SkillList = z.object({ data: z.array(Skills) });

const Hook = z.object({
  key: z.string(),
  eventName: z.string(),
  source: z.string(),
  currentHash: z.string(),
  server: text,
});

/** The reply to `hooks/list`. */
export const HookList = z.object({ data: z.array(z.object({ hooks: z.array(Hook) })) });

/** The reply to `thread/start`, `thread/resume` and `thread/fork`. */
export const LoadedThread = z.object({
  thread: z.object({ id: z.string() }),
  model: z.string(),
  modelProvider: z.string(),
  cwd: z.string(),
  approvalPolicy: z.unknown(),
  approvalsReviewer: z.string(),
  activePermissionProfile: z.object({ id: z.string() }),
});
export type LoadedThread = z.output<typeof LoadedThread>;

/** The reply to `thread/read`. */
export const ThreadModel = z.object({ thread: z.object({ model: text }) });

/** The reply to `turn/start`. */
export const StartedTurn = z.object({ turn: z.object({ id: z.string() }) });

/** An entry of `model/list`. */
export const Model = z.object({ model: z.string(), displayName: z.string(), isDefault: z.boolean() });

/** An entry of `thread/backgroundTerminals/list`. */
export const Terminal = z.object({ itemId: z.string(), processId: z.string() });

/** All the entries of a list that Codex gives in pages. */
export async function pagesOf<T>(rpc: JsonRpc, method: string, params: object, entry: z.ZodType<T>): Promise<T[]> {
  const page = z.object({ data: z.array(entry), nextCursor: text });
  const { data, nextCursor: cursor } = page.parse(await rpc.request(method, params));
  return cursor ? [...data, ...(await pagesOf(rpc, method, { ...params, cursor }, entry))] : data;
}
