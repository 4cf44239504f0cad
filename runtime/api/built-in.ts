import type { AcpModels, AcpPreset, AcpPresetOptions, AcpProviderOptions } from '../../adapters/acp/index.js';
import { acpAdapters } from '../../adapters/acp/index.js';
import { type ClaudeModel, type ClaudeProviderOptions, claudeAdapter } from '../../adapters/claude/index.js';
import { type CodexModel, type CodexProviderOptions, codexAdapter } from '../../adapters/codex/index.js';
import { type OpencodeModel, type OpencodeProviderOptions, opencodeAdapter } from '../../adapters/opencode/index.js';
import { type PiModel, type PiProviderOptions, piAdapter } from '../../adapters/pi/index.js';
import type { Adapter } from '../../machines/contract/index.js';
import type { AgentOptions } from '../core/options/session-options.js';
import { Agent } from '../core/stored-agents/declared-agent.js';

export type {
  AcpPreset,
  AcpPresetOptions,
  AcpProviderOptions,
  ClaudeModel,
  ClaudeProviderOptions,
  CodexModel,
  CodexProviderOptions,
  OpencodeModel,
  OpencodeProviderOptions,
  PiModel,
  PiProviderOptions,
};

/** The kinds that every runtime has. */
export const builtInAdapters: readonly Adapter[] = [
  claudeAdapter,
  codexAdapter,
  piAdapter,
  opencodeAdapter,
  ...acpAdapters,
];

/** Declares a Claude Code agent. */
export function claude(defaults: AgentOptions<ClaudeProviderOptions, ClaudeModel> = {}): Agent {
  return new Agent(claudeAdapter.kind, defaults);
}

/** Declares a Codex agent. */
export function codex(defaults: AgentOptions<CodexProviderOptions, CodexModel> = {}): Agent {
  return new Agent(codexAdapter.kind, defaults);
}

/** Declares a Pi agent. */
export function pi(defaults: AgentOptions<PiProviderOptions, PiModel> = {}): Agent {
  return new Agent(piAdapter.kind, defaults);
}

/** Declares an opencode agent. */
export function opencode(defaults: AgentOptions<OpencodeProviderOptions, OpencodeModel> = {}): Agent {
  return new Agent(opencodeAdapter.kind, defaults);
}

/** Declares an agent that runs any ACP program, which `providerOptions.command` names. */
export function acp(defaults: AgentOptions<AcpProviderOptions>): Agent;
/** Declares an ACP agent that Reins knows how to set up. */
export function acp<Preset extends AcpPreset>(
  preset: Preset,
  defaults?: AgentOptions<AcpPresetOptions, AcpModels[Preset]>,
): Agent;
export function acp(
  first: AcpPreset | AgentOptions<AcpProviderOptions>,
  defaults: AgentOptions<object, string> = {},
): Agent {
  return typeof first === 'string' ? new Agent(`acp:${first}`, defaults) : new Agent('acp', first);
}
