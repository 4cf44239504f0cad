import type { Adapter } from '../../machines/contract/index.js';
import type { CodexModel } from '../codex/index.js';
import { checkPlace, type PresetOptions } from './options.js';
import type { Preset } from './preset.js';
import { anyCommand } from './presets/any-command.js';
import { claudeCode } from './presets/claude-code.js';
import { codex } from './presets/codex.js';
import { gemini } from './presets/gemini.js';

export type { AcpPresetOptions, AcpProviderOptions } from './options.js';

/** The name of a preset. Its kind is `acp:` and this name. */
export type AcpPreset = 'gemini' | 'claude-code' | 'codex';

/** The model names that complete in an editor, by preset. Any other passes through. */
export interface AcpModels {
  gemini: 'auto' | 'pro' | 'flash' | 'flash-lite';
  'claude-code': 'default' | 'fable' | 'opus' | 'sonnet' | 'haiku';
  codex: CodexModel;
}

/** The agents that are driven over the Agent Client Protocol: any command, and the presets. */
export const acpAdapters: readonly Adapter[] = [toAdapter(anyCommand), ...[gemini, claudeCode, codex].map(toAdapter)];

function toAdapter<Native extends PresetOptions>(preset: Preset<Native>): Adapter<Native> {
  return {
    ...preset,
    check(settings) {
      checkPlace(settings);
      preset.check?.(settings);
    },
    open: async (settings, host) => (await import('./open.js')).openAgent(preset, settings, host),
  };
}
