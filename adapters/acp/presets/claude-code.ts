import { checkAuthOptions } from '../../claude/billing-guard.js';
import { refuseBareMode } from '../../claude/environment.js';
import { claudeAdapter } from '../../claude/index.js';
import { type PresetOptions, presetOptions } from '../options.js';
import type { Preset } from '../preset.js';
import { CLAUDE_ACP } from './programs.js';

/** Claude Code behind its ACP adapter, which brings its own copy of the CLI. */
export const claudeCode: Preset<PresetOptions> = {
  kind: 'acp:claude-code',
  program: CLAUDE_ACP,
  credentials: claudeAdapter.credentials,
  home: claudeAdapter.home,
  isOwnKey: claudeAdapter.isOwnKey,
  capabilities: {
    resume: 'native',
    fork: 'native',
    storeConversation: 'emulated',
    rewind: 'emulated',
    permissions: 'native',
    confinedReads: 'native',
    rules: 'emulated',
    denyReason: 'emulated',
    questions: 'native',
    turnModel: 'native',
    listModels: 'native',
    systemPrompt: 'native',
    images: 'native',
    steer: 'native',
    hostTools: 'native',
    mcp: 'native',
    skills: 'native',
    subagents: 'native',
    background: 'native',
    usage: 'native',
    subscriptionGuard: 'native',
  },
  skillBundleMarker: claudeAdapter.skillBundleMarker,
  describesSkills: claudeAdapter.describesSkills,
  settingsNames: claudeAdapter.settingsNames,
  unaskedTools: ['Agent', 'AskUserQuestion', 'Skill'],
  providerOptions: presetOptions,
  check(settings) {
    checkAuthOptions(settings);
    refuseBareMode(settings.env, 'The env option');
  },
  prepare: async (...args) => (await import('./claude-code-launch.js')).prepareClaudeCode(...args),
};
