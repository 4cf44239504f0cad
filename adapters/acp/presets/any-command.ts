import { basename, join } from 'node:path';
import type { z } from 'zod';
import { type AgentSettings, ReinsError, restrictionsIn, type Skill } from '../../../machines/contract/index.js';
import { failuresOf } from '../../shared/failures.js';
import { refuseRules } from '../../shared/rules.js';
import { notesOnDenyRules } from '../deny-notes.js';
import { acpOptions, commandOf } from '../options.js';
import type { Preset } from '../preset.js';

/** Any program that speaks ACP. What it does not advertise is refused when it is needed. */
export const anyCommand: Preset<z.output<typeof acpOptions>> = {
  kind: 'acp',
  reportsNoCost: true,
  capabilities: {
    resume: 'native',
    fork: 'native',
    permissions: 'native',
    confinedReads: 'unsupported',
    rules: 'emulated',
    denyReason: 'unsupported',
    questions: 'native',
    turnModel: 'native',
    listModels: 'native',
    systemPrompt: 'unsupported',
    images: 'native',
    hostTools: 'native',
    mcp: 'native',
    skills: 'emulated',
    // Counts are passed on where an agent gives them, but the protocol does not oblige it to.
    usage: 'unsupported',
    subscriptionGuard: 'unsupported',
  },
  providerOptions: acpOptions,
  check(settings) {
    if (commandOf(settings) === undefined) {
      const presets = 'or use the kind acp:gemini, acp:claude-code or acp:codex';
      throw new ReinsError('invalid_options', `"acp" needs a program. Set providerOptions.command, ${presets}.`);
    }
    if (settings.auth !== 'inherit') {
      throw new ReinsError('unsupported', `"acp" does not know how this agent takes a credential. Put it in "env".`);
    }
    if (!settings.providerOptions.trustToAsk)
      refuseRules(
        restrictionsIn(settings.rules),
        'Reins cannot make an unknown ACP agent ask. Set providerOptions.trustToAsk if it does',
      );
    if (settings.permissions !== 'allow-all' && !settings.providerOptions.trustToAsk) {
      throw new ReinsError(
        'unsupported',
        `Reins cannot make an unknown ACP agent ask, so ${settings.permissions} may not hold. Use allow-all, or set ` +
          'providerOptions.trustToAsk if the agent is set up to ask before it acts.',
      );
    }
  },
  async prepare(settings, _host, servers) {
    const command = commandOf(settings) as string;
    const { args, mode, serveFiles } = settings.providerOptions;
    const dialect = { label: `The ACP agent ${basename(command)}`, failure: failuresOf() };
    // An agent built on Claude Code would take the host for its parent.
    const { CLAUDECODE: _, ...inherited } = settings.inheritedEnv;
    const env = { ...inherited, ...settings.env };
    // Nothing says what this agent does when its input ends, or on a signal.
    const lifetime = { holdInput: true, killWithHost: true };
    return { command, args, env, ...lifetime, dialect, mode, serveFiles, servers, preamble: preambleOf(settings) };
  },
};

/** The protocol has no system prompt. */
function preambleOf(settings: AgentSettings): string {
  return [...notesOnDenyRules(settings), ...offerOf(settings.skills)].map((note) => `${note}\n\n`).join('');
}

/** Nor has it skills, so the model is told where to read them. */
function offerOf(skills: readonly Skill[]): string[] {
  if (skills.length === 0) return [];
  const lines = skills.map(
    ({ name, description, folder }) => `- ${name} (${join(folder, 'SKILL.md')}): ${description}`,
  );
  return [`You have these skills. When one fits a task, read its file first and follow it.\n${lines.join('\n')}`];
}
