import { ReinsError } from '../../../machines/contract/index.js';
import { codexAdapter } from '../../codex/index.js';
import { type PresetOptions, type PresetSettings, presetOptions } from '../options.js';
import type { Preset } from '../preset.js';
import { CODEX_ACP } from './programs.js';

/** Codex behind its ACP adapter, which brings its own copy of the CLI. */
export const codex: Preset<PresetOptions> = {
  kind: 'acp:codex',
  program: CODEX_ACP,
  credentials: codexAdapter.credentials,
  home: codexAdapter.home,
  isOwnKey: codexAdapter.isOwnKey,
  reportsNoCost: true,
  capabilities: {
    ...codexAdapter.capabilities,
    // The protocol has no place for a schema, and no turn without a prompt. Sub-agents are switched off.
    structuredOutput: 'emulated',
    background: 'unsupported',
    subagents: 'unsupported',
  },
  instructionSettings: codexAdapter.instructionSettings,
  settingsNames: codexAdapter.settingsNames,
  closesIfPresent: codexAdapter.closesIfPresent,
  hidesOnlyPrivatePaths: true,
  unaskedTools: codexAdapter.unaskedTools,
  providerOptions: presetOptions,
  connectsServers: true,
  check(settings) {
    refuseOwnSettings(settings);
    codexAdapter.check?.({ ...settings, providerOptions: {} });
  },
  prepare: async (settings, host) => (await import('./codex-launch.js')).prepareCodex(settings, host),
};

/** Left out in silence, these could drop a restriction, or have another account billed than codex-acp alone would. */
function refuseOwnSettings({ auth, env, inheritedEnv }: PresetSettings): void {
  const { CODEX_CONFIG } = inheritedEnv;
  const all: PresetSettings['env'] = {
    ...(auth === 'inherit' ? inheritedEnv : CODEX_CONFIG && { CODEX_CONFIG }),
    ...env,
  };
  const name = ['CODEX_CONFIG', 'MODEL_PROVIDER', 'DEFAULT_AUTH_REQUEST'].find((name) => all[name]);
  if (!name) return;
  const next = `Put the setting in Codex's config.toml or in "auth", and pass env: { ${name}: '' }.`;
  throw new ReinsError('unsupported', `acp:codex does not apply codex-acp's variable ${name}. ${next}`);
}
