import { isAbsolute, resolve, sep } from 'node:path';
import { z } from 'zod';
import { type AgentSettings, ReinsError } from '../../machines/contract/index.js';
import { requirePorts } from '../executors/ports.js';

/** The schema of a preset's `providerOptions`. */
export const presetOptions = z.strictObject({
  /** The program to run: a path, or a name on the `PATH`. The `executable` option outranks it. */
  command: z.string().min(1).optional(),
  /** Its arguments. A preset adds its own after them. */
  args: z.array(z.string()).default([]),
});

/** The schema of the `providerOptions` of the kind `acp`. */
export const acpOptions = presetOptions.extend({
  /** Takes the agent's word that it asks before it acts. Without this, it starts only under `allow-all`. */
  trustToAsk: z.boolean().default(false),
  /** The id of the agent's own mode to work in, such as the one in which it asks. */
  mode: z.string().min(1).optional(),
  /** Whether the agent may read and write the workspace's text files through Reins. */
  serveFiles: z.boolean().default(true),
});

/** A preset's native settings, as a caller writes them. */
export type AcpPresetOptions = z.input<typeof presetOptions>;

/** The native settings of any ACP command, as a caller writes them. */
export type AcpProviderOptions = z.input<typeof acpOptions>;

/** A preset's native settings, with their defaults filled in. */
export type PresetOptions = z.output<typeof presetOptions>;

/** The settings of a preset's session. */
export type PresetSettings = AgentSettings<PresetOptions>;

/** Refuses what an agent on another machine cannot be given. */
export function checkPlace(settings: PresetSettings): void {
  const { tools, ports, providerOptions } = settings;
  if (tools.length > 0) requirePorts(settings, 'The "tools" option of an ACP agent');
  const { command = '' } = providerOptions;
  if (ports !== 'shared' && command.includes(sep) && !isAbsolute(command)) {
    throw new ReinsError(
      'invalid_options',
      'On another machine, providerOptions.command is a name or an absolute path.',
    );
  }
}

/** The program that the caller chose, if any. A relative path is the host's: the workspace must not supply it. */
export function commandOf({ executable, providerOptions }: PresetSettings): string | undefined {
  const command = executable ?? providerOptions.command;
  return command?.includes(sep) ? resolve(command) : command;
}
