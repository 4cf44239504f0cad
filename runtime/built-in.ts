import { type ClaudeProviderOptions, claudeAdapter } from '../adapters/claude/index.js';
import { type CodexProviderOptions, codexAdapter } from '../adapters/codex/index.js';
import { type PiProviderOptions, piAdapter } from '../adapters/pi/index.js';
import { type OpencodeProviderOptions, opencodeAdapter } from '../adapters/opencode/index.js';
import type { Adapter } from '../machines/adapter.js';
import { Agent } from './agent.js';
import type { AgentOptions } from './options/session-options.js';

export type { ClaudeProviderOptions, CodexProviderOptions, PiProviderOptions };

/** The kinds that every runtime has. */
export const builtInAdapters: readonly Adapter[] = [claudeAdapter, codexAdapter, piAdapter];
export type { ClaudeProviderOptions, OpencodeProviderOptions };

/** The kinds that every runtime has. */
export const builtInAdapters: readonly Adapter[] = [claudeAdapter, opencodeAdapter];

/** Declares a Claude Code agent. */
export function claude(defaults: AgentOptions<ClaudeProviderOptions> = {}): Agent {
  return new Agent(claudeAdapter.kind, defaults);
}

/** Declares a Codex agent. */
export function codex(defaults: AgentOptions<CodexProviderOptions> = {}): Agent {
  return new Agent(codexAdapter.kind, defaults);
}

/** Declares a Pi agent. */
export function pi(defaults: AgentOptions<PiProviderOptions> = {}): Agent {
  return new Agent(piAdapter.kind, defaults);
/** Declares an opencode agent. */
export function opencode(defaults: AgentOptions<OpencodeProviderOptions> = {}): Agent {
  return new Agent(opencodeAdapter.kind, defaults);
}
