import { basename } from 'node:path';
import type { z } from 'zod';
import { ReinsError } from '../../../machines/errors.js';
import { failuresOf } from '../../failures.js';
import { acpOptions, commandOf } from '../options.js';
import type { Preset } from '../preset.js';

/** Any program that speaks ACP. What it does not advertise is refused when it is needed. */
export const anyCommand: Preset<z.output<typeof acpOptions>> = {
  kind: 'acp',
  capabilities: {
    resume: 'native',
    permissions: 'native',
    confinedReads: 'unsupported',
    denyReason: 'unsupported',
    questions: 'native',
    turnModel: 'native',
    systemPrompt: 'unsupported',
    // Counts are passed on where an agent gives them, but the protocol does not oblige it to.
    usage: 'unsupported',
    subscriptionGuard: 'unsupported',
  },
  providerOptions: acpOptions,
  check(settings) {
    if (commandOf(settings) === undefined) {
      const presets = 'or use the kind acp:gemini or acp:claude-code';
      throw new ReinsError('invalid_options', `"acp" needs a program. Set providerOptions.command, ${presets}.`);
    }
    if (settings.auth !== 'inherit') {
      throw new ReinsError('unsupported', `"acp" does not know how this agent takes a credential. Put it in "env".`);
    }
    if (settings.permissions !== 'allow-all' && !settings.providerOptions.trustToAsk) {
      throw new ReinsError(
        'unsupported',
        `Reins cannot make an unknown ACP agent ask, so ${settings.permissions} may not hold. Use allow-all, or set ` +
          'providerOptions.trustToAsk if the agent is set up to ask before it acts.',
      );
    }
  },
  async prepare(settings) {
    const command = commandOf(settings) as string;
    const { args, mode, serveFiles } = settings.providerOptions;
    const dialect = { label: `The ACP agent ${basename(command)}`, failure: failuresOf() };
    // An agent built on Claude Code would take the host for its parent.
    const { CLAUDECODE: _, ...inherited } = settings.inheritedEnv;
    return { command, args, env: { ...inherited, ...settings.env }, dialect, mode, serveFiles };
  },
};
