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

/**
 * Declares a Claude Code agent, for the `agents` option of {@link createRuntime}.
 *
 * @example
 * ```ts
 * import { claude, createRuntime } from 'agent-reins';
 *
 * const coder = claude({ model: 'opus', permissions: 'allow-edits', providerOptions: { effort: 'high' } });
 * const runtime = await createRuntime({ agents: { coder } });
 * ```
 */
export function claude(defaults: AgentOptions<ClaudeProviderOptions, ClaudeModel> = {}): Agent {
  return new Agent(claudeAdapter.kind, defaults);
}

/**
 * Declares a Codex agent, for the `agents` option of {@link createRuntime}.
 *
 * @example
 * ```ts
 * import { codex } from 'agent-reins';
 *
 * const reviewer = codex({ permissions: 'read-only', providerOptions: { effort: 'high' } });
 * ```
 */
export function codex(defaults: AgentOptions<CodexProviderOptions, CodexModel> = {}): Agent {
  return new Agent(codexAdapter.kind, defaults);
}

/**
 * Declares a Pi agent, for the `agents` option of {@link createRuntime}.
 *
 * @example
 * ```ts
 * import { pi } from 'agent-reins';
 *
 * const planner = pi({ model: 'anthropic/claude-sonnet-5-5', providerOptions: { thinking: 'high' } });
 * ```
 */
export function pi(defaults: AgentOptions<PiProviderOptions, PiModel> = {}): Agent {
  return new Agent(piAdapter.kind, defaults);
}

/**
 * Declares an opencode agent, for the `agents` option of {@link createRuntime}.
 *
 * @example
 * ```ts
 * import { opencode } from 'agent-reins';
 *
 * const coder = opencode({ model: 'anthropic/claude-sonnet-5-5', permissions: 'allow-edits' });
 * ```
 */
export function opencode(defaults: AgentOptions<OpencodeProviderOptions, OpencodeModel> = {}): Agent {
  return new Agent(opencodeAdapter.kind, defaults);
}

/**
 * Declares an agent that runs any ACP program, which `providerOptions.command` names.
 *
 * @example
 * ```ts
 * import { acp } from 'agent-reins';
 *
 * const mine = acp({ providerOptions: { command: 'my-agent', args: ['--acp'], trustToAsk: true } });
 * ```
 */
export function acp(defaults: AgentOptions<AcpProviderOptions>): Agent;
/**
 * Declares an ACP agent that Reins knows how to set up.
 *
 * @example
 * ```ts
 * import { acp } from 'agent-reins';
 *
 * const gemini = acp('gemini', { permissions: 'allow-edits' });
 * ```
 */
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
