import type { Program } from '../../../machines/contract/index.js';

/** Gemini CLI. */
export const GEMINI: Program = {
  label: 'Gemini CLI',
  command: 'gemini',
  tested: '0.72.0',
  alsoTested: ['0.61.0'],
  install: 'npm install -g @google/gemini-cli',
};

/** The ACP adapter for Claude Code. */
export const CLAUDE_ACP: Program = {
  label: 'claude-agent-acp',
  command: 'claude-agent-acp',
  tested: '0.117.1',
  alsoTested: ['0.101.0'],
  install: 'npm install -g @agentclientprotocol/claude-agent-acp@latest',
};

/** The ACP adapter for Codex. */
export const CODEX_ACP: Program = {
  label: 'codex-acp',
  command: 'codex-acp',
  tested: '2.14.1',
  alsoTested: ['2.13.0'],
  install: 'npm install -g @agentclientprotocol/codex-acp@latest',
};
